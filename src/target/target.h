#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graph/data_type.h"

namespace onnxfit {

enum class TypeSupport {
  Native,
  Narrowed,  ///< It may stay in the file, and the backend computes in a narrower type.
  Absent,
};

/// What one version of one backend accepts. Cheap to copy.
class Target {
 public:
  /// A built-in target as people spell it, or a target file. Throws InputError, with the nearest right names.
  static Target find(std::string_view name_or_path);

  const std::string& name() const;
  bool takes_opset(int opset) const;
  /// The opsets to try, in order, when the model's own will not do.
  std::vector<int> preferred_opsets() const;
  int lowest_ir_version() const;
  int highest_ir_version() const;
  TypeSupport support(DataType type) const;
  /// Whether nodes may read an initializer of this type.
  bool stores(DataType type) const;

  /// Overrule the table. The op is "[DOMAIN::]OP".
  void allow(std::string_view op);
  void deny(std::string_view op);

  struct Table;
  const Table& table() const { return *table_; }

 private:
  std::shared_ptr<const Table> table_;
};

}  // namespace onnxfit
