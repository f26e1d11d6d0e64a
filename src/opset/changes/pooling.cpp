// Changes to AveragePool, LpPool and MaxPool.
#include <algorithm>

#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

/// How the window moves along one axis.
struct Sweep {
  std::int64_t extent;  ///< The window's, with its dilation.
  std::int64_t stride;
  std::int64_t pad_begin;
  std::int64_t pad_end;
  std::optional<std::int64_t> size;

  /// Whether the last window ends just where the padding does, so that there is nothing to round.
  bool ends_evenly() const { return stride == 1 || (size && (*size + pad_begin + pad_end - extent) % stride == 0); }

  /// Whether the last window that rounding up gives may start past the input.
  bool may_overshoot() const {
    if (!size) return pad_end + stride > extent;
    const std::int64_t last = (*size + pad_begin + pad_end - extent + stride - 1) / stride;
    return last * stride >= *size + pad_begin;
  }
};

bool all_are(const Ints& list, std::int64_t value) { return std::ranges::count(list, value) == list.size(); }

bool pads_to_same(const Spelling& s) { return s.text("auto_pad").starts_with("SAME"); }

std::vector<Sweep> sweeps(const Spelling& s) {
  const Ints kernel = s.list("kernel_shape");
  const std::size_t count = kernel.size();
  const auto entry = [&](std::string_view name, std::size_t index, std::int64_t least) {
    constexpr std::int64_t kMost = std::int64_t{1} << 30;
    const Ints list = s.list(name);
    const std::int64_t value = index < list.size() ? list[index] : least;
    s.require(value >= least && value <= kMost, "its window, strides and pads must be in range");
    return value;
  };
  const InternedShape& shape = s.input(0)->shape;
  std::vector<Sweep> all;
  all.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    all.push_back({.extent = (entry("kernel_shape", i, 1) - 1) * entry("dilations", i, 1) + 1,
                   .stride = entry("strides", i, 1),
                   .pad_begin = entry("pads", i, 0),
                   .pad_end = entry("pads", i + count, 0),
                   .size = shape && shape->size() == count + 2 ? (*shape)[i + 2].value() : std::nullopt});
  }
  return all;
}

bool may_round_up(const Spelling& s) {
  return s.integer("ceil_mode") != 0 && !pads_to_same(s) && !std::ranges::all_of(sweeps(s), &Sweep::ends_evenly);
}

void drop_unit_dilations(Spelling& s) {
  s.require(all_are(s.list("dilations"), 1), "its dilations can only be 1");
  s.unset("dilations");
}

}  // namespace

void pool_count_include_pad(Spelling& s) {
  if (!pads_to_same(s) && all_are(s.list("pads"), 0)) s.unset("count_include_pad");
}

void pool_indices(Spelling& s) { s.unset("storage_order"); }

void pool_ceil_and_dilations(Spelling& s) {
  drop_unit_dilations(s);
  if (!may_round_up(s)) s.unset("ceil_mode");
}

// The part of a window that hangs over the padding does not count towards the average. Many releases of ONNX Runtime
// count it before opset 19, so such a node is not taken down to there.
void average_pool_overhang(Spelling& s) {
  drop_unit_dilations(s);
  s.require(s.rising() || s.integer("count_include_pad") == 0 || !may_round_up(s),
            "count_include_pad may give another average for a window that ceil_mode adds");
}

// From opset 22, ceil_mode leaves out a last window that would start in the padding.
void pool_last_window(Spelling& s) {
  if (s.integer("ceil_mode") == 0 || pads_to_same(s)) return;
  const std::vector<Sweep> all = sweeps(s);
  if (std::ranges::none_of(all, &Sweep::may_overshoot)) return;
  s.require(!s.rising(), "it leaves out a last window that starts in the padding, and it may have one");
  // Leaving out the window that rounding up has added is rounding down.
  const auto rounds_down = [](const Sweep& sweep) {
    return sweep.ends_evenly() ? !sweep.may_overshoot() : sweep.size && sweep.may_overshoot();
  };
  s.require(std::ranges::all_of(all, rounds_down), "it keeps a last window that starts in the padding");
  s.unset("ceil_mode");
}

}  // namespace onnxfit::steps
