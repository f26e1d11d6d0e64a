// Attributes that became inputs. On the way down, such an input must be constant.
#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "opset/changes/steps.h"
#include "support/text.h"

namespace onnxfit::steps {
namespace {

bool float_holds(double number) {
  if (!std::isfinite(number)) return true;
  return std::abs(number) <= std::numeric_limits<float>::max() && static_cast<float>(number) == number;
}

/// Moves a number between a float attribute and a scalar input of the data's type.
void move_number(Spelling& s, const std::string& name, std::size_t index) {
  if (s.rising() && s.has(name)) {
    s.set_input(index, Tensor::of_reals(s.type(), {}, {*s.get<float>(name)}));
    s.unset(name);
  } else if (!s.rising() && s.input(index)) {
    const double number = s.single(index)->real(0);
    if (!float_holds(number)) s.refuse(cat("its ", name, " is a float, which cannot hold ", number));
    s.set({name, number});
    s.omit_input(index);
  }
}

/// An empty list says the same as none, and not every backend can read one.
void drop_empty_list(Spelling& s, std::string_view name) {
  if (s.list(name).empty()) s.unset(name);
  if (s.input(1) && has_size(*s.input(1), 0)) s.omit_input(1);
}

bool never_trains(const Spelling& s) {
  const auto is_zero = [&](std::size_t index) { return s.constant_or_null(index) && s.single(index)->real(0) == 0; };
  return !s.input(2) || is_zero(2) || is_zero(1);
}

}  // namespace

void move_list(Spelling& s, const std::string& name, std::size_t index) {
  if (s.rising() && s.has(name)) {
    s.set_input(index, Tensor::list(s.list(name)));
    s.unset(name);
  } else if (!s.rising() && s.input(index)) {
    s.set({name, s.constant(index)->integers()});
    s.omit_input(index);
  }
}

void clip_bounds(Spelling& s) {
  // An omitted attribute is float's limit, and an omitted input that of the data's type. Only double can tell.
  const bool wide = s.input(0)->type == DataType::Double;
  for (const auto& [name, index, sign] : {std::tuple("min", 1, -1.0F), std::tuple("max", 2, 1.0F)}) {
    if (wide && s.rising()) s.set({name, *s.get<float>(name)});
    if (wide && !s.rising()) s.set({name, sign * std::numeric_limits<float>::infinity()});
    move_number(s, name, index);
  }
  // Only from opset 13 does the standard say that the maximum wins, and backends reject such attributes.
  if (!s.rising() && s.has("min") && s.has("max") && *s.get<float>("min") > *s.get<float>("max")) {
    s.set({"min", *s.get<float>("max")});
  }
}

void dft_axis(Spelling& s) {
  if (s.rising()) {
    s.set_input(2, Tensor::of_ints(DataType::Int64, {}, {s.integer("axis")}));
    s.unset("axis");
    return;
  }
  std::int64_t axis = s.input(2) ? s.single(2)->integer(0) : -2;
  // Opset 17 was first published without negative axes.
  if (axis < 0 && s.input(0)->shape) axis = s.resolve(axis, s.rank());
  s.set_unless_default({"axis", axis});
  s.omit_input(2);
}

void dropout_ratio(Spelling& s) {
  if (s.rising()) {
    if (s.has("ratio")) s.set_input(1, Tensor::of_reals(DataType::Float, {}, {*s.get<float>("ratio")}));
    s.unset("ratio");
    return;
  }
  s.require(never_trains(s), "it has no training mode");
  s.require(s.drop_outputs(1), "its mask is not defined outside training");
  // Outside training the ratio has no effect.
  if (s.constant_or_null(1)) s.set({"ratio", s.single(1)->real(0)});
  s.unset("seed");
  s.omit_input(1);
  s.omit_input(2);
}

void pad_inputs(Spelling& s) {
  move_list(s, "pads", 1);
  if (s.text("mode") == "constant") {
    move_number(s, "value", 2);
  } else {
    s.unset("value");
    s.omit_input(2);
  }
}

void reduction_axes(Spelling& s) {
  drop_empty_list(s, "axes");
  if (s.integer("noop_with_empty_axes") != 0 && !s.input(1)) {
    s.require(s.input(0)->rank() == 0, "it cannot reduce over no axes");
  }
  s.unset("noop_with_empty_axes");
  move_list(s, "axes", 1);
}

void slice_inputs(Spelling& s) {
  if (s.input(4)) {
    const Ints steps = s.constant(4)->integers();
    s.require(std::ranges::count(steps, 1) == steps.size(), "its steps can only be 1");
    s.omit_input(4);
  }
  move_list(s, "starts", 1);
  move_list(s, "ends", 2);
  move_list(s, "axes", 3);
}

void split_input(Spelling& s) {
  drop_empty_list(s, "split");
  move_list(s, "split", 1);
}

void squeeze_axes(Spelling& s) {
  const bool empty = s.rising() ? s.has("axes") && s.list("axes").empty() : s.input(1) && has_size(*s.input(1), 0);
  s.require(!empty, "an empty list of axes may be read differently: as all axes of size 1, or as none");
  move_list(s, "axes", 1);
}

void top_k_input(Spelling& s) {
  if (s.rising()) {
    s.set_input(1, Tensor::list({s.integer("k")}));
    s.unset("k");
  } else {
    s.set({"k", s.single(1)->integer(0)});
    s.omit_input(1);
  }
}

void unsqueeze_axes(Spelling& s) { move_list(s, "axes", 1); }

void upsample_scales_input(Spelling& s) {
  if (s.rising()) {
    const auto& scales = *s.get<std::vector<float>>("scales");
    s.set_input(1, Tensor::of_reals(DataType::Float, {std::ssize(scales)}, {scales.begin(), scales.end()}));
    s.unset("scales");
  } else {
    const std::vector<double> scales = s.constant(1)->reals();
    s.set({"scales", std::vector<float>(scales.begin(), scales.end())});
    s.omit_input(1);
  }
}

}  // namespace onnxfit::steps
