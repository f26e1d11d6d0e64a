// Doing with fewer axes: for one node, or for all that lies between two Reshapes.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

// The fewest axes that any backend allows.
constexpr int kFewestAxes = 4;
constexpr int kMostAxes = 6;
constexpr int kMostNodes = 32;

Dim product_of(const Shape& shape, std::size_t begin, std::size_t end) {
  return product({shape.begin() + begin, shape.begin() + end});
}

class Flattener {
 public:
  Flattener(Builder& b, int few_axes) : b_(b), few_axes_(few_axes) {}

  /// The elements of `x` under these sizes.
  Val reshaped(Val x, const Shape& sizes) {
    Sizes numbers;
    for (const Dim& size : sizes) numbers.emplace_back(size.value().value_or(-1));
    if (std::ranges::count(sizes, false, &Dim::is_static) > 1 || std::ranges::count(sizes, Dim(0)) > 0) {
      decline("a tensor of too many axes is empty, or has several dynamic sizes");
    }
    const Val few = with_few_axes(x);
    return few.shape() == sizes ? few : b_.reshape(few, numbers);
  }

  /// Neighbouring axes are merged where each operand either has both in full or broadcasts along both.
  Val elementwise(const Match& node) {
    const Shape& result = *node.output().shape;
    Vals inputs = node.inputs();
    std::vector<Shape> shapes(inputs.size());
    std::vector<bool> before;
    for (std::int64_t back = std::ssize(result); back > 0; --back) {
      const Dim& size = result[result.size() - back];
      if (size == 1) continue;
      std::vector<bool> full;
      for (const Val input : inputs) {
        const Dim own = back > input.rank() ? 1 : input.dim(-back);
        if (own != 1 && own != size) decline("it is not known how a tensor of too many axes broadcasts");
        full.push_back(own == size);
      }
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (full != before) shapes[i].emplace_back(1);
        if (full[i]) shapes[i].back() = shapes[i].back() * size;
      }
      before = full;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = reshaped(inputs[i], shapes[i]);
    return b_.again(node, inputs)[0];
  }

 private:
  /// The same elements in the same order, under any shape of few axes.
  Val with_few_axes(Val x) {
    const Node* node = x.value()->producer();
    if (x.rank() <= few_axes_ || x.is_constant() || !node) return x;
    if (++nodes_ > kMostNodes) decline("too many nodes work on a tensor of too many axes");
    if (node->is("Flatten Identity Reshape Squeeze Unsqueeze")) return with_few_axes(b_.val(node->input(0)));
    if (node->is("Transpose")) return transposed(Match(b_, *node));
    if (node->opset >= 7 && node->is("Abs Add Div Exp Max Min Mul Neg Relu Sigmoid Sub Tanh Where")) {
      return elementwise(Match(b_, *node));
    }
    return x;
  }

  /// Axes that stay neighbours are merged. If too many are left, they go to their places one at a time.
  Val transposed(const Match& node) {
    Val x = node.input(0);
    Shape shape = x.shape();
    Ints backwards = axes_from(0, x.rank());
    std::ranges::reverse(backwards);
    Ints order = node.ints("perm", backwards);
    for (std::size_t i = order.size(); i-- > 0 && order.size() > 1;) {
      const std::int64_t axis = order[i];
      const bool follows = i > 0 && order[i - 1] + 1 == axis;
      if (!follows && shape[axis] != 1) continue;
      if (follows) shape[axis - 1] = shape[axis - 1] * shape[axis];
      shape.erase(shape.begin() + axis);
      order.erase(order.begin() + i);
      for (std::int64_t& other : order) other -= other > axis ? 1 : 0;
    }
    if (std::ssize(order) <= few_axes_) return b_.transpose(reshaped(x, shape), order);

    Ints now = axes_from(0, std::ssize(order));
    for (std::size_t to = 0; to < order.size(); ++to) {
      const std::size_t from = std::ranges::find(now, order[to]) - now.begin();
      if (from == to) continue;
      const Shape groups = {product_of(shape, 0, to), product_of(shape, to, from), shape[from],
                            product_of(shape, from + 1, shape.size())};
      x = b_.transpose(reshaped(x, groups), {0, 2, 1, 3});
      std::rotate(now.begin() + to, now.begin() + from, now.begin() + from + 1);
      std::rotate(shape.begin() + to, shape.begin() + from, shape.begin() + from + 1);
    }
    return x;
  }

  Builder& b_;
  int few_axes_;
  int nodes_ = 0;
};

Replacement lower_rank(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const InternedShape& sizes = node.output().shape;
  if (x.facts().rank() <= kFewestAxes || !x.value()->producer() || !sizes) return {};
  const auto few_axes = static_cast<int>(b.choose(axes_from(kFewestAxes, std::min(x.rank(), kMostAxes + 1))));
  return Flattener(b, few_axes).reshaped(x, *sizes);
}

Replacement merge_axes(Builder& b, const Match& node) {
  const std::optional<Ints> dims = node.output().dims();
  if (!dims || std::ssize(*dims) < kFewestAxes) return {};
  const Val merged = Flattener(b, static_cast<int>(dims->size())).elementwise(node);
  if (merged.rank() == std::ssize(*dims)) return {};
  return b.reshape(merged, {b.ints(*dims)});
}

}  // namespace

extern const Rule kLowerRank = {
    .name = "lower-rank",
    .ops = "Flatten Reshape Squeeze",
    .summary = "Merges axes, so that no tensor between two Reshapes has more than six, five or four.",
    .details = R"(
    Reshape(Transpose(Reshape(x, [A, B, C, D, E, F, G]), [0, 1, 4, 5, 2, 3, 6]), s)
      ->  Reshape(Transpose(Reshape(x, [A*B, C*D, E*F, G]), [0, 2, 1, 3]), s)

It sees through Transpose and common elementwise ops. A Transpose that merging does not shrink enough becomes several.
One size may be dynamic.
)",
    .rewrite = lower_rank,
};

extern const Rule kMergeAxes = {
    .name = "merge-axes",
    .ops = "And Max Min Or Xor",
    .summary = "Merges the neighbouring axes that broadcast alike, where a backend has the op only for few.",
    .details = R"(
    Max(x[N, C, H, W], y[C, 1, 1])  ->  Reshape(Max(x[N, C, H*W], y[1, C, 1]), [N, C, H, W])
)",
    .rewrite = merge_axes,
};

}  // namespace onnxfit
