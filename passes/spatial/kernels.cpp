// A window's size: said outright, or taken one axis at a time.
#include <algorithm>

#include "passes/spatial/window.h"

namespace onnxfit {
namespace {

Replacement kernel_shape(Builder& b, const Match& node) {
  if (node.has("kernel_shape")) return {};
  Ints sizes;
  for (int axis = kFirstSpatial; axis < node.input(1).rank(); ++axis) sizes.push_back(node.input(1).size(axis));
  return b.again(node, node.inputs(), {{"kernel_shape", sizes}});
}

Replacement pool_by_axis(Builder& b, const Match& node) {
  if (!is_explicit(node) || node.wants(1)) return {};
  const Window window = written_window(node);
  if (std::ranges::count_if(window, [](const Sweep& sweep) { return sweep.kernel > 1; }) < 2) return {};
  Val y = node.input(0);
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    Window line(window.size());
    line[axis] = window[axis];
    y = slide(b, node, y, line)[0];
    if (!b.accepts(y)) return {};  // Then it is not the window's size that stands in the way.
  }
  return y;
}

}  // namespace

extern const Rule kKernelShape = {
    .name = "kernel-shape",
    .ops = "Conv ConvTranspose",
    .summary = "Writes out the kernel's size, which the standard lets a backend read from the weights.",
    .details = R"(
    Conv(x, w[M, C, 3, 3])  ->  Conv<kernel_shape=[3, 3]>(x, w)
)",
    .rewrite = kernel_shape,
};

extern const Rule kPoolByAxis = {
    .name = "pool-by-axis",
    .ops = "AveragePool MaxPool",
    .fidelity = Fidelity::Rounding,
    .summary = "Pools along one axis after another, where the whole window is too large.",
    .details = R"(
    AveragePool<kernel_shape=[h, w]>(x)  ->  AveragePool<kernel_shape=[1, w]>(AveragePool<kernel_shape=[h, 1]>(x))
)",
    .rewrite = pool_by_axis,
};

}  // namespace onnxfit
