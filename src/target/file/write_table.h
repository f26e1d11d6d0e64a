#pragma once

#include <string>

#include "target/table.h"

namespace onnxfit {

/// A target file that extends nothing, and reads back as the same table.
std::string write_table(const Table& table);

}  // namespace onnxfit
