// Makes a table of a target file and all that it extends. These throw InputError.
#pragma once

#include <string_view>

#include "target/table.h"

namespace onnxfit {

Table read_table(std::string_view name_or_path);
/// The text may name built-in targets, but no file.
Table read_table_text(std::string_view text, std::string_view file_name);

}  // namespace onnxfit
