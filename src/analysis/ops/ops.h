// What each op does to shapes and to elements. The files of this folder describe one family of ops each.
#pragma once

#include <optional>
#include <vector>

#include "analysis/op_table.h"
#include "analysis/operands.h"
#include "analysis/sizes.h"

namespace onnxfit::analysis {

/// The facts of a node's outputs, omitted ones included. There is at least one.
using Results = std::vector<Facts>;

/// An output whose elements are wanted. It is not empty.
struct Wanted {
  DataType type;
  Ints dims;
  std::size_t output;
};

/// Where each element of an output is copied from. This serves constants of any type, and symbolic elements too.
struct Picks {
  static constexpr std::int64_t kZero = -1;

  std::vector<std::size_t> sources;  ///< Inputs, which count as laid end to end.
  Ints positions;                    ///< In the sources, or kZero.
};

/// Each function may throw CannotRun. The last two run only after the first has passed, on inputs of static sizes.
struct OpMeaning {
  /// Sets types and shapes. The outputs start with the first input's type.
  void (*describe)(const Operands&, Results&) = nullptr;
  /// None if that depends on an input that is not constant.
  std::optional<Picks> (*pick)(const Operands&, const Wanted&) = nullptr;
  /// From constant inputs. Null if it cannot say.
  TensorPtr (*compute)(const Operands&, const Wanted&) = nullptr;
};
using Meanings = OpTable<OpMeaning>;

void add_elementwise_ops(Meanings& table);
void add_reshaping_ops(Meanings& table);
void add_slicing_ops(Meanings& table);
void add_indexing_ops(Meanings& table);
void add_reducing_ops(Meanings& table);
void add_generating_ops(Meanings& table);
void add_layer_ops(Meanings& table);
void add_container_ops(Meanings& table);
void add_control_flow_ops(Meanings& table);

inline void same_shape(const Operands& in, Results& out) { out[0].shape = in[0].shape; }

/// Sets the outputs from libonnx's inference. False if it does not know the op.
bool describe_by_standard(const Operands& in, Results& out);
/// Fills in what that leaves unknown, if the op is one of ai.onnx.ml.
void complete_classical(const Operands& in, Results& out);
/// The same for ONNX Runtime's own ops, where the model does not declare their outputs.
void complete_contrib(const Operands& in, Results& out);

}  // namespace onnxfit::analysis
