// Changes in what axes and indices mean. Opset 11 let most of them count from the back.
#include <algorithm>

#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

bool has_negative(const Ints& axes) {
  return std::ranges::any_of(axes, [](std::int64_t axis) { return axis < 0; });
}

Ints resolved(const Spelling& s, Ints axes, int rank) {
  for (std::int64_t& axis : axes) axis = s.resolve(axis, rank);
  return axes;
}

/// Indices are truncated, so a float above -1 is not negative.
bool never_negative(const Facts& indices) { return is_unsigned(indices.type) || indices.range.min > -1; }

/// The axes from `first` on whose size may be other than 1.
Ints wide_axes(const Shape& shape, std::int64_t first) {
  Ints axes;
  for (std::int64_t axis = first; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

void negative_axis(Spelling& s) {
  if (s.rising() || s.integer("axis") >= 0) return;
  // Any of Concat's inputs tells the rank.
  std::size_t ranked = 0;
  for (std::size_t i = 0; s.node().is("Concat") && i < s.input_count(); ++i) {
    if (s.input(i)->shape) ranked = i;
  }
  s.set({"axis", s.resolve(s.integer("axis"), s.rank(ranked))});
}

void negative_axes(Spelling& s) {
  if (!s.rising() && has_negative(s.list("axes"))) s.set({"axes", resolved(s, s.list("axes"), s.rank())});
}

void negative_unsqueeze_axes(Spelling& s) {
  const Ints axes = s.list("axes");
  if (!s.rising() && has_negative(axes)) s.set({"axes", resolved(s, axes, s.rank() + std::ssize(axes))});
}

void negative_slice_axes(Spelling& s) {
  if (s.rising() || !s.input(3) || never_negative(*s.input(3))) return;
  const TensorPtr axes = s.constant(3);
  s.set_input(3, Tensor::of_ints(axes->type(), axes->dims(), resolved(s, axes->integers(), s.rank())));
}

void negative_one_hot(Spelling& s) {
  s.require(never_negative(*s.input(0)), s.rising() ? "a negative index counts from the end, and it may have one"
                                                    : "a negative index selects nothing, and it may have one");
  if (!s.rising() && s.integer("axis") < -1) s.set({"axis", s.resolve(s.integer("axis"), s.rank() + 1)});
}

void negative_scatter_indices(Spelling& s) {
  s.require(s.rising() || never_negative(*s.input(1)), "its indices must not be negative");
}

void negative_scan_axes(Spelling& s) {
  if (s.rising()) return;
  // The scanned inputs and outputs are the last ones.
  const auto resolve_each = [&](const std::string& name, const std::vector<Value*>& values) {
    Ints axes = s.list(name);
    if (!has_negative(axes)) return;
    s.require(axes.size() <= values.size(), "it needs a value for each of its axes");
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] >= 0) continue;
      const Value* value = values[values.size() - axes.size() + i];
      s.require(value && value->facts.shape, "the rank of what it scans along a negative axis must be known");
      axes[i] = s.resolve(axes[i], *value->facts.rank());
    }
    s.set({name, axes});
  };
  resolve_each("scan_input_axes", s.node().inputs());
  resolve_each("scan_output_axes", s.node().outputs());
}

void top_k_order(Spelling& s) {
  if (s.rising()) return;
  s.unset("sorted");  // Where any order will do, so will the sorted one.
  if (s.integer("axis") < -1) negative_axis(s);
}

void pad_axes(Spelling& s) {
  if (!s.input(3)) return;
  const int rank = s.rank();
  const Ints axes = resolved(s, s.constant(3)->integers(), rank);
  s.omit_input(3);
  if (axes.size() == rank && std::ranges::is_sorted(axes)) return;
  const Ints pads = s.constant(1)->integers();
  s.require(pads.size() == 2 * axes.size(), "it needs two pads for each axis");
  Ints all(2 * static_cast<std::size_t>(rank), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    all[axes[i]] = pads[i];
    all[axes[i] + rank] = pads[i + axes.size()];
  }
  s.set_input(1, Tensor::list(all));
}

void shape_slice(Spelling& s) {
  const std::int64_t start = s.integer("start");
  const bool from_first = start == 0 || (start < 0 && start <= -s.rank());
  const bool to_last = !s.has("end") || s.integer("end") >= s.rank();
  s.require(from_first && to_last, "it gives the whole shape, without a start or an end");
  s.unset("start");
  s.unset("end");
}

// Before opset 13 it works on `axis` and all later axes together, and from then on along `axis` alone.
void softmax_axis(Spelling& s) {
  std::int64_t axis = s.integer("axis");
  if (axis != -1) {
    const std::int64_t first = s.resolve(axis, s.rank());
    const Ints wide = wide_axes(s.shape(), s.rising() ? first : first + 1);
    if (s.rising()) {
      s.require(wide.size() <= 1, "it works along one axis, and cannot take several together");
      if (!wide.empty() && wide.front() != first) axis = wide.front();
    } else {
      s.require(wide.empty(), "it takes all later axes together with its own, so its axis must be the last");
    }
  }
  const bool defaults_agree = s.input(0)->rank() == 2;
  if (s.has("axis") || !defaults_agree) s.set({"axis", axis});
}

}  // namespace onnxfit::steps
