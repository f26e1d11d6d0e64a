// All that onnxfit knows of each op beyond its schema. The files of this folder define one family of ops each, and the
// build collects the names from their calls of `ops.define`. Other layers ask through traits.h and infer.h.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "ops/support/operands.h"
#include "ops/support/sizes.h"
#include "ops/traits.h"

namespace onnxfit::inference {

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

/// Some of a node's inputs.
class Positions {
 public:
  constexpr Positions(std::initializer_list<int> indices = {}) {
    for (const int index : indices) bits_ |= 1U << index;
  }
  static constexpr Positions all() {
    Positions positions;
    positions.bits_ = ~0U;
    return positions;
  }
  bool has(std::size_t index) const { return (bits_ >> std::min<std::size_t>(index, 31) & 1) != 0; }
  explicit operator bool() const { return bits_ != 0; }

 private:
  unsigned bits_ = 0;
};

/// The functions may throw CannotRun. Those for elements run only after `describe` has passed, on inputs of static
/// sizes.
struct OpDefinition {
  Traits traits = 0;
  Positions moved;   ///< The inputs whose elements it only moves about, so that it works the same in any type.
  Positions sizes;   ///< The inputs whose elements it takes as sizes.
  Positions unread;  ///< The inputs of which only the type or the shape counts.
  /// Sets types and shapes. The outputs start with the first input's type. Without it, libonnx's inference serves.
  void (*describe)(const Operands&, Results&) = nullptr;
  /// For an op without `describe`: adds types and shapes where libonnx and the file's declarations give none.
  void (*complete)(const Operands&, Results&) = nullptr;
  /// None if that depends on an input that is not constant.
  std::optional<Picks> (*pick)(const Operands&, const Wanted&) = nullptr;
  /// The elements, from constant inputs. Null if it cannot say.
  TensorPtr (*compute)(const Operands&, const Wanted&) = nullptr;
  /// Whether `pick` or `compute` is sure to succeed on these constants of plain types, so that it can be put off.
  bool (*always_folds)(const Operands&, const Wanted&) = nullptr;
  /// Bounds on the elements of every output, which have this type.
  Range (*range)(const Operands&, DataType) = nullptr;
  /// The elements of a small integer result, from symbolic ones.
  Shape (*follow)(const Operands&, const Wanted&) = nullptr;
  /// Multiply-adds or the like. Without it, the elements of its results or of its first input, whichever are more.
  double (*work)(const Node&, const Measure&) = nullptr;
};

class Registry {
 public:
  /// Adds the traits to each of the ops, and sets the other fields that are not left empty.
  void define(OpSet ops, const OpDefinition& part);
  const OpDefinition& operator[](Op op) const { return definitions_[op.id() < Op::kRegistered ? op.id() : 0]; }

 private:
  std::array<OpDefinition, Op::kRegistered> definitions_;
};

/// Empty for an op that is not registered.
const OpDefinition& definition_of(Op op);

void define_casts(Registry& ops);
void define_classical(Registry& ops);
void define_containers(Registry& ops);
void define_contrib(Registry& ops);
void define_control_flow(Registry& ops);
void define_elementwise(Registry& ops);
void define_generating(Registry& ops);
void define_indexing(Registry& ops);
void define_layers(Registry& ops);
void define_logic(Registry& ops);
void define_matrices(Registry& ops);
void define_others(Registry& ops);
void define_reducing(Registry& ops);
void define_reshaping(Registry& ops);
void define_slicing(Registry& ops);

// What several families share.
inline void same_shape(const Operands& in, Results& out) { out[0].shape = in[0].shape; }
/// Sets those of the two that are not known yet.
void complete(Facts& facts, DataType type, std::optional<Shape> shape);
void describe_broadcast(const Operands& in, Results& out);
/// Sets the outputs from libonnx's inference. False if it does not know the op.
bool describe_by_standard(const Operands& in, Results& out);
/// The same, for an op that keeps the rank: where libonnx cannot work out the sizes, it does not give that either.
void describe_same_rank(const Operands& in, Results& out);
/// The elements of its results, for an op that does not read all of its input.
double work_of_results(const Node& node, const Measure& measure);

}  // namespace onnxfit::inference
