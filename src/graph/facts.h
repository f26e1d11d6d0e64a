#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/data_type.h"
#include "graph/interned_shape.h"
#include "graph/tensor.h"

namespace onnxfit {

enum class Container { Tensor, Sequence, Optional, OptionalSequence, Other };

/// What holds of a value for every input of the model. What is not known is left empty.
struct Facts {
  Container container = Container::Tensor;
  DataType type = DataType::Undefined;  ///< Of a sequence or an optional: that of the tensors inside. So is `shape`.
  InternedShape shape;
  TensorPtr constant;      ///< The elements, where they never vary.
  InternedShape elements;  ///< The elements of a small integer tensor that is computed from sizes.
  std::shared_ptr<const std::vector<Facts>> items;  ///< The tensors of a sequence whose length is known.
  Range range;
  bool from_data = true;       ///< False if it follows from constants and the inputs' sizes alone.
  bool sized_by_data = false;  ///< Its sizes depend on the inputs' elements, as those of NonZero's result do.

  /// Everything that a constant tells about itself. Only a small one is read for its range.
  static Facts of(TensorPtr tensor);

  /// Constants compare by their address.
  bool operator==(const Facts&) const = default;

  std::optional<int> rank() const { return shape ? std::optional(static_cast<int>(shape->size())) : std::nullopt; }
  /// The sizes, if all are static.
  std::optional<Ints> dims() const { return shape ? static_dims(*shape) : std::nullopt; }
};

/// "float[batch, 3]"
std::string to_text(const Facts& facts);

}  // namespace onnxfit
