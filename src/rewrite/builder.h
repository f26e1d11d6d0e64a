// All that a rule includes.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rule.h"
#include "rewrite/val.h"
#include "support/text.h"

namespace onnxfit {

struct Draft;
class Patch;
class Target;

/// What holds for a whole attempt at a model.
struct FitSetting {
  const Target& target;
  int opset;   ///< Of the output.
  bool exact;  ///< Assumptions and approximations are ruled out.
  /// Set while beliefs are doubted: the origin and the code of each blocker that the user's nodes have if they are not.
  /// What only the doubt holds against such a node is no reason to rewrite it.
  const std::set<std::pair<int, std::string>>* blockers = nullptr;
};

inline bool is_half(DataType type) { return type == DataType::Float16 || type == DataType::BFloat16; }

/// Sizes for Reshape, Expand and the like: numbers, int64 scalars and int64 lists, end to end.
using Sizes = std::vector<Operand>;

/// Emits the nodes of a patch, in the newest opset. Each gets its facts at once, and one with constant inputs becomes
/// a constant. A rule need not care whether the target takes what it emits: the driver legalizes that in turn.
class Builder {
 public:
  /// The new nodes are named after `replaced`. `variant` is the answer to `choose`.
  Builder(Patch& patch, const FitSetting& setting, const Rule& rule, const Node& replaced, std::size_t variant);

  // Nodes and constants.

  Val op(Op op, const Vals& inputs, Attributes attributes = {});
  Vals ops(Op op, const Vals& inputs, Attributes attributes, std::size_t outputs);
  /// The matched op once more, in its own opset, on other inputs and with these attributes changed.
  Vals again(const Match& match, const Vals& inputs, const Attributes& changes = {});
  /// An op as an older opset defines it.
  Val op_at(int opset, Op op, const Vals& inputs, Attributes attributes = {});
  /// An op that stays a node although its inputs are constant.
  Val unfolded(Op op, const Vals& inputs, Attributes attributes = {});
  /// Copies the nodes of a function body or a subgraph, with `arguments` for its inputs. Returns its outputs.
  Vals inline_graph(const Graph& body, const Vals& arguments);

  /// A value of the graph around the patch.
  Val val(Value* value) { return {*this, value}; }
  Val constant(TensorPtr tensor);
  Val scalar(const Operand& number, DataType type) { return number.as(*this, type); }
  Val ints(const Ints& values) { return constant(Tensor::list(values)); }

  // Maths.

  /// Nothing, if it has that type already. It looks through an earlier Cast that lost nothing.
  Val cast(Val x, DataType type);
  /// A half float as float32, and anything else as it is. See also `Rule::in_float32`.
  Val widen(Val x) { return is_half(x.type()) ? cast(x, DataType::Float) : x; }
  Val where(Val condition, const Operand& yes, const Operand& no);
  Val equal(const Operand& a, const Operand& b) { return binary("Equal", a, b); }
  Val min(const Operand& a, const Operand& b) { return binary("Min", a, b); }
  Val max(const Operand& a, const Operand& b) { return binary("Max", a, b); }
  Val pow(const Operand& a, const Operand& b) { return binary("Pow", a, b); }
  Val matmul(Val a, Val b) { return op("MatMul", {a, b}); }
  Val abs(Val x) { return op("Abs", {x}); }
  Val exp(Val x) { return op("Exp", {x}); }
  Val log(Val x) { return op("Log", {x}); }
  Val sqrt(Val x) { return op("Sqrt", {x}); }
  Val floor(Val x) { return op("Floor", {x}); }
  Val relu(Val x) { return op("Relu", {x}); }
  Val clip(Val x, double low, double high) { return op("Clip", {x, scalar(low, x.type()), scalar(high, x.type())}); }
  Val tanh(Val x) { return op("Tanh", {x}); }
  Val sigmoid(Val x) { return op("Sigmoid", {x}); }
  /// `op` is "ReduceSum" or a sibling. With no axes it reduces over none, where ONNX would take all.
  Val reduce(Op op, Val x, const Ints& axes, bool keep_dims = true);

  // Sizes: constants where they are static, and looked up at run time otherwise.

  /// One size, as an int64 scalar.
  Val dim(Val x, std::int64_t axis);
  /// The sizes of the axes from `begin` up to `end`, or to the last, as an int64 list.
  Val dims(Val x, int begin = 0, std::optional<int> end = {});
  /// The product of those sizes, as an int64 scalar.
  Val count(Val x, int begin = 0, std::optional<int> end = {});
  Val list(const Sizes& sizes);

  // Moving data. Axes may count from the end, and a step that would change nothing emits nothing.

  /// A size of 0 means 0. Give every size: -1 cannot be inferred beside an empty axis.
  Val reshape(Val x, const Sizes& sizes);
  /// A form that needs no sizes at run time, and is right for empty tensors in every opset. Empty if there is none.
  Val reshape_by_facts(Val x, const Shape& sizes);
  /// Makes one axis of those from `begin` up to `end`.
  Val merge(Val x, int begin, int end);
  Val unsqueeze(Val x, const Ints& axes);
  Val squeeze(Val x, const Ints& axes);
  /// Adds axes of size 1 around those of `x`, so that they start at `axis` of `rank`.
  Val place(Val x, int axis, int rank);
  Val transpose(Val x, const Ints& order);
  Val move_axis(Val x, std::int64_t from, std::int64_t to);
  Val expand(Val x, const Sizes& sizes);
  Val concat(const Vals& parts, std::int64_t axis);
  Val slice(Val x, std::int64_t axis, const Operand& start, const Operand& end = kEnd, std::int64_t step = 1);
  Val gather(Val x, const Operand& indices, std::int64_t axis);

  // Indices.

  /// 0, 1, ..., count - 1.
  Val iota(const Operand& count, DataType type = DataType::Int64);
  /// Valid indices into an axis of length `size`, with the negative ones counted from the start instead.
  Val wrap(Val indices, Val size);
  /// Vouches for the range of a value that the rule computed.
  Val promise(Val x, Range range);

  // Talking to the driver.

  /// The driver tries the rule once for each of `count` answers, and keeps the best. A rule may ask only once.
  std::size_t choose(std::size_t count);
  template <typename Option>
  Option choose(const std::vector<Option>& options) {
    return options[choose(options.size())];
  }
  /// The rewrite holds only if this is so: "the values of 'mask' lie in [0, 1023]". Declines under --exact.
  void assume(std::string code, std::string message, Val about = {});
  void warn(std::string code, std::string message);
  /// The rewrite goes wrong if the backend lowers float32 to float16.
  void unsafe_in_fp16(std::string message);
  /// Names a node of an idiom besides its last. An idiom fires only if one of its nodes is refused.
  void covers(const Node& node) { covered_.push_back(&node); }
  /// What the report should say if the target refuses the patch, where that is clearer than the node that failed.
  void if_refused(std::string reason) { excuse_ = std::move(reason); }

  /// The rule that is running.
  const Rule& rule() const { return rule_; }
  int opset() const { return setting_.opset; }
  /// Whether the target can hold an initializer of this type.
  bool stores(DataType type) const;
  /// Whether the target takes the node that the rule made for `x` without further rewriting.
  bool accepts(Val x) const;
  /// The type that the target really computes in, or none if it lacks this one.
  std::optional<DataType> computes_in(DataType type) const;
  /// Declines where the target cannot be relied on to tell NaN and infinities from numbers.
  void needs_special_values() const;

  /// As a Slice's end: to the end of the axis. Backends that narrow int64 cannot hold a larger one.
  static constexpr std::int64_t kEnd = std::numeric_limits<std::int32_t>::max();

 private:
  friend Draft draft(const Rule& rule, std::size_t variant, const Node& node, const FitSetting& setting);

  Value* read(Val input);
  Node& emit(Op op, int opset, const Vals& inputs, Attributes attributes);
  Node& emit_like(const Node& model, const Vals& inputs);
  Vals settle(Node& node, bool fold = true);

  Patch& patch_;
  const FitSetting& setting_;
  const Rule& rule_;
  const Node& replaced_;
  std::size_t variant_;
  std::size_t variants_ = 1;
  std::vector<const Node*> covered_;
  std::string excuse_;
};

/// begin, begin + 1, ..., end - 1.
Ints axes_from(std::int64_t begin, std::int64_t end);

}  // namespace onnxfit
