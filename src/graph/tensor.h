#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/data_type.h"

namespace onnxfit {

using Ints = std::vector<std::int64_t>;

/// The number of elements in a tensor of these sizes. None if a size is negative or the product overflows.
std::optional<std::int64_t> element_count(const Ints& dims);

/// Bytes that stay on disk until they are asked for.
struct FileSpan {
  std::string path;
  std::int64_t offset = 0;
  std::int64_t length = 0;
  bool external = false;  ///< In an external data file, as opposed to inside the model's own.
};

class Tensor;
using TensorPtr = std::shared_ptr<const Tensor>;

/// How to compute a tensor that may never be needed, as the weights of a rewrite that is only being tried.
struct Recipe {
  std::string key;  ///< The same for the same op on the same tensors.
  Range range;      ///< Of the elements.
  std::function<TensorPtr()> compute;
};

/// An immutable array of elements, laid out as ONNX's `raw_data`.
class Tensor {
 public:
  static TensorPtr of_bytes(DataType type, Ints dims, std::string bytes);
  static TensorPtr of_file(DataType type, Ints dims, FileSpan span);
  /// Of a plain type.
  static TensorPtr of_recipe(DataType type, Ints dims, Recipe recipe);
  static TensorPtr of_strings(Ints dims, std::vector<std::string> strings);
  /// These two convert as Cast does, to any plain type. Floats beyond an integer type's range saturate.
  static TensorPtr of_ints(DataType type, Ints dims, const Ints& values);
  static TensorPtr of_reals(DataType type, Ints dims, const std::vector<double>& values);
  /// A one-dimensional int64 tensor.
  static TensorPtr list(const Ints& values);

  DataType type() const { return type_; }
  const Ints& dims() const { return dims_; }
  std::int64_t size() const { return size_; }
  std::int64_t byte_size() const;

  /// Where the elements are, if they were left on disk.
  const FileSpan* span() const { return span_.get(); }
  /// Null unless it was made from one.
  const Recipe* recipe() const { return recipe_.get(); }
  /// Reads a tensor that is on disk or computes one that has a recipe, and keeps it in memory from then on.
  std::string_view bytes() const;
  const std::vector<std::string>& strings() const { return strings_; }

  /// Elements of a plain type. `integer` keeps the bits of a uint64.
  double real(std::int64_t index) const;
  std::int64_t integer(std::int64_t index) const;
  std::vector<double> reals() const;
  Ints integers() const;

  /// The same elements in another plain type, or under other sizes.
  TensorPtr cast(DataType type) const;
  TensorPtr reshaped(Ints dims) const;

  /// Whether the type, the sizes and every bit are the same.
  bool operator==(const Tensor& other) const;

 private:
  static std::shared_ptr<Tensor> make(DataType type, Ints dims);

  DataType type_ = DataType::Undefined;
  Ints dims_;
  std::int64_t size_ = 0;
  std::shared_ptr<const FileSpan> span_;
  std::shared_ptr<Recipe> recipe_;
  mutable std::string bytes_;
  std::vector<std::string> strings_;
};

}  // namespace onnxfit
