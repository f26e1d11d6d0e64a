// What kind of thing an op does, as the registry has it.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace onnxfit {

using Traits = unsigned;
enum Trait : Traits {
  kElementwise = 1 << 0,  ///< Each element of its result follows from the same place in its inputs, after broadcasting.
  kView = 1 << 1,         ///< It keeps the elements in their order, and at most changes the shape.
  kGathers = 1 << 2,
  kScatters = 1 << 3,
  kConverts = 1 << 4,   ///< It changes only the element type.
  kMeasures = 1 << 5,   ///< It reads only sizes.
  kGenerates = 1 << 6,  ///< It gives what an attribute holds.
  kReduces = 1 << 7,
  kCompares = 1 << 8,
  kSelects = 1 << 9,       ///< Its results are among its inputs, or tell where those are and how they compare.
  kArithmetic = 1 << 10,   ///< On integers, it gives the same in any type that holds its operands and its result.
  kRing = 1 << 11,         ///< Its result has the right low bits even if it overflows.
  kMayOverflow = 1 << 12,  ///< An integer result can be past its type's range.
  kTypeBound = 1 << 13,    ///< Its meaning depends on which integer type it is given.
  kJumps = 1 << 14,        ///< The least change in a float that it reads can make a float result jump.
  kSizedByData = 1 << 15,  ///< The sizes of its results depend on its inputs' elements.
  kRandom = 1 << 16,
};

/// Whether the op has any of these.
bool has_trait(Op op, Traits traits);
inline bool has_trait(const Node& node, Traits traits) { return has_trait(node.op, traits); }

/// `kElementwise`, unless it broadcasts as ops did before opset 7.
bool is_elementwise(const Node& node);
/// Whether the node only moves the elements of some inputs about, so that it works the same in any type.
bool only_moves(const Node& node);
/// Whether this input of such an op holds those elements.
bool moves_input(const Node& node, std::size_t index);
/// Whether it only moves, converts, measures or stores elements, and so computes nothing to speak of.
bool is_movement(const Node& node);
/// The inputs whose elements the node takes as sizes.
std::vector<Value*> size_operands(const Node& node);
/// Whether the same inputs may give other outputs on another run. That includes a Dropout that may be training, and
/// a node with a random one in a subgraph.
bool is_random(const Node& node);
/// Whether analysis works out what the node gives. If not, it has only the file's word.
bool is_inferred(const Node& node);

/// Gives numbers for sizes, so that work can be counted.
class Measure {
 public:
  virtual ~Measure() = default;

  /// A negative axis counts from the end. It is 1 for an axis that the value does not have.
  double size(const Value* value, int axis) const;
  /// 0 for null.
  double elements(const Value* value) const;

 private:
  virtual double dynamic_size(const Value& value, const Dim& size) const = 0;
  virtual double elements_without_rank(const Value& value) const = 0;
};

/// The one cost model: the multiply-adds of a node or the elements that it touches, without its subgraphs.
double work_of(const Node& node, const Measure& measure);

}  // namespace onnxfit
