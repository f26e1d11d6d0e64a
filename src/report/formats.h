// The formats that programs read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "onnxfit/report.h"
#include "report/shard_label.h"

namespace onnxfit {

/// As docs/report.schema.json describes it.
std::string as_json(const Report& report, const std::optional<ShardLabel>& shard = {});

struct StoredReport {
  Report report;
  std::optional<ShardLabel> shard;
};
/// Reads what `as_json` wrote. Throws an InputError that leaves the file unnamed.
StoredReport read_json(std::string_view text);

/// A report on its way from a worker to its parent: its JSON as CBOR, which keeps every byte of a name, with the fields
/// that JSON leaves out. Both ends are the same program, so this is no stored format.
std::string pack(const ModelReport& model);
ModelReport unpack(std::string_view bytes);

/// A suite for each target, with a case for each model.
std::string as_junit(const Report& report);

/// Named texts and lists of texts, such as the facts about a rule.
using Record = std::vector<std::pair<std::string, std::variant<std::string, std::vector<std::string>>>>;
/// An array of objects.
std::string as_json(const std::vector<Record>& records);

/// "fits", "fixable", "does-not-fit", "mismatch" or "error".
std::string to_text(Status status);

}  // namespace onnxfit
