#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/data_type.h"
#include "graph/op.h"

namespace onnxfit {

enum class TypeSupport {
  Native,
  Narrowed,  ///< It may stay in the file, and the backend computes in a narrower type.
  Absent,
};

/// The program that turns a model into an engine, and takes the options of trtexec.
struct EngineBuilder {
  std::string program;  ///< Empty if there is none.
  std::vector<std::string> flags;
  std::map<DataType, std::string> quantized;  ///< What it needs for a model that quantizes to each type.
  std::vector<std::string> mixed;             ///< What it needs for a mixed-precision model.
  bool obeys_types = false;                   ///< With those, each node computes in the type that the model gives it.
  std::string float32_layers;                 ///< If not, the option that keeps the layers which it names in float32.
  std::vector<std::string> load;              ///< For a backend that has no such program: Python that loads `{model}`.
};

/// What a report says of a target.
struct TargetInfo {
  std::string name;             ///< "tensorrt-8.2": what the name that was asked for resolved to.
  std::string title;            ///< "TensorRT", without the version.
  std::string family;           ///< "tensorrt". Empty for a target that is not a version of something.
  std::string version;          ///< "8.2"
  std::string description;      ///< One line.
  std::string evidence;         ///< "measured" or "source".
  std::string evidence_phrase;  ///< "going by its parser's source"
  std::string notice;           ///< To be printed once, if there is one.
  std::string successor;        ///< The name of the target that replaces this one, if any.
  std::vector<std::string> sources;
  EngineBuilder builder;
  std::string resolution;  ///< "jetpack-4.6 means tensorrt-8.0." Empty if it was asked for by its own name.
  std::string warning;     ///< Set if the version that was asked for is newer than any table.
};

/// What one version of one backend accepts. Cheap to copy.
class Target {
 public:
  /// A built-in target as people spell it, or a target file. Throws InputError, with the nearest right names.
  static Target find(std::string_view name_or_path);
  /// The text of a target file. It may extend built-in targets, but no other file. Throws InputError.
  static Target parse(std::string_view text, std::string_view file_name = "target.toml");

  const std::string& name() const;
  const TargetInfo& info() const;
  /// The built-in targets of its family with a higher version, from the lowest up.
  std::vector<std::string> later_versions() const;
  /// A target file that stands alone and means the same, apart from what `allow` and `deny` did.
  std::string to_toml() const;

  bool takes_opset(int opset) const;
  /// The opsets to try, in order, when the model's own will not do.
  std::vector<int> preferred_opsets() const;
  int lowest_ir_version() const;
  int highest_ir_version() const;
  TypeSupport support(DataType type) const;
  /// The type that the backend computes in: `type` itself, unless it is narrowed.
  DataType narrowed_to(DataType type) const;
  /// What a report says once of a model that has this type. Empty unless it is narrowed.
  std::string narrowing_note(DataType type) const;
  /// Whether nodes may read an initializer of this type.
  bool stores(DataType type) const;
  /// Whether the backend has this op at any opset, or a plugin of its name, whatever the limits on it.
  bool has_op(Op op) const;
  /// Whether the backend expands calls to the model's own functions.
  bool takes_functions() const;

  /// Overrule the table. The op is "[DOMAIN::]OP". Without a domain, `allow` means that op of any domain.
  void allow(std::string_view op);
  /// Throws InputError if neither the standard nor the table knows the op.
  void deny(std::string_view op);
  /// Rules out every quantized op, so that only a float model fits.
  void deny_quantization();
  bool denies_quantization() const;

  /// The same target, for which nothing is cached: neither reviews nor searches. Tests compare the two.
  Target without_caches() const;
  bool caches() const;

  struct Table;
  const Table& table() const { return *table_; }

 private:
  explicit Target(Table table);

  std::shared_ptr<const Table> table_;
};

/// The names of the built-in targets, by family and version. `find(name).info()` describes each.
std::vector<std::string> builtin_targets();

/// The names and paths in a list such as "a,b,c", with "tensorrt-*" and "all" expanded, and without repeats.
/// Throws InputError if the list is empty or a pattern matches nothing.
std::vector<std::string> expand_targets(std::string_view list);

}  // namespace onnxfit
