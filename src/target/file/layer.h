#pragma once

#include <optional>

#include "target/file/setting.h"
#include "target/table.h"

namespace onnxfit {

/// The keys that both a file's top level and one of its versions may have.
const std::vector<std::string>& layer_keys();

/// Changes the table as those keys say. Limits for other versions than this are left out. Throws InputError.
void apply_layer(const Setting& layer, const std::optional<Version>& version, Table& table);

/// Fails on a name of an op or an attribute that neither the standard nor the finished table knows.
void check_layer_names(const Setting& layer, const std::optional<Version>& version, const Table& table);

}  // namespace onnxfit
