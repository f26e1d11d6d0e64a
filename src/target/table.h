// All that one version of a backend accepts, with inheritance resolved.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "target/habits.h"
#include "target/limit.h"
#include "target/target.h"

namespace onnxfit {

/// One form in which a backend has an op.
struct Kernel {
  Interval opsets;
  std::vector<std::pair<Slot, Types>> types;
};

struct Narrowing {
  DataType to = DataType::Undefined;
  bool refuses_out_of_range = false;
  std::string note;
};

/// What a model may use, apart from ops and types.
enum class Feature {
  Functions,
  Subgraphs,
  Sequences,
  ExternalData,
  SparseInitializers,
  RepeatedNodeNames,
  OmittedInputs,
  UnnamedDimensions,
  NegativeDimensions,
  DynamicDimensions,
  MissingShapes,
  StoredOutputs,
  InputOutputs,
  SpelledDomain,
  TypedHalves,
  RepeatedPlaceholders,
  QuantizedNames,
};
inline const std::vector<std::string> kFeatureKeys = {
    "functions",           "subgraphs",           "sequences",      "external_data",
    "sparse_initializers", "repeated_node_names", "omitted_inputs", "unnamed_dimensions",
    "negative_dimensions", "dynamic_dimensions",  "missing_shapes", "stored_outputs",
    "input_outputs",       "spelled_domain",      "typed_halves",   "repeated_placeholders",
    "quantized_names",
};

inline constexpr auto kHabitKeys = std::to_array<std::pair<const char*, bool Habits::*>>({
    {"float16", &Habits::float16},
    {"plugins_for_ops", &Habits::plugins_for_ops},
    {"sizes_at_build", &Habits::sizes_at_build},
    {"fast_math", &Habits::fast_math},
});

struct Target::Table {
  using Names = std::set<std::string, std::less<>>;

  bool takes(Feature feature) const { return !refused_features.contains(feature); }
  /// "TensorRT 8.2", or just the title if it has no version.
  std::string backend() const { return info.version.empty() ? info.title : info.title + " " + info.version; }
  /// The opset by whose meanings the backend reads a model of this one: the nearest of `opsets`, if it is tolerated.
  int reads_as(int opset) const {
    return tolerated_opsets && tolerated_opsets->holds(opset) ? std::clamp(opset, opsets.min, opsets.max) : opset;
  }
  /// Sets the last four members. Nothing may change after that.
  void seal();

  TargetInfo info;
  std::optional<Habits> habits;  ///< None if no file has said anything of them.
  Interval opsets{.min = 7};
  std::optional<Interval> tolerated_opsets;  ///< Those that load, if that is more than `opsets`.
  std::vector<int> preferred_opsets;
  Interval ir_versions{.min = 3};
  std::map<std::string, Interval> domains;
  std::set<Feature> refused_features;

  std::map<std::string, Types> type_sets;
  Types absent;
  Types not_stored;
  Types not_input;
  Types not_output;
  std::map<DataType, Narrowing> narrowed;

  std::map<std::string, std::vector<Kernel>, std::less<>> ops;  ///< By qualified name.
  Names plugins;
  Names allowed;
  Names denied;
  bool quantization_denied = false;
  std::vector<std::string> rule_files;  ///< Of the user's own rules, as seen from the current folder.

  std::vector<std::shared_ptr<const Limit>> limits;
  Names other_limits;  ///< The ids of other versions' limits, and of former ones. Lifting them is no error.
  std::unordered_map<std::string, std::vector<const Limit*>> limits_by_op;
  std::vector<const Limit*> general_limits;  ///< Those that are about every node.
  std::vector<const Limit*> edge_limits;     ///< Those that have places.
  bool caches = true;                        ///< Whether reviews are remembered.
  std::int64_t serial = 0;                   ///< No other table of this process has had the same.
};

using Table = Target::Table;

/// What both accept. Its info is the first's, with the sources of both and the weaker evidence.
Table intersect(const Table& a, const Table& b);

}  // namespace onnxfit
