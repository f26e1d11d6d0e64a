// The forms that ops had before opset 7, and Scan's of opset 8.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

/// Gives a constant second input `count` more axes of size 1 at its end.
void append_unit_axes(Spelling& s, std::int64_t count) {
  const TensorPtr tensor = s.constant(1);
  Ints dims = tensor->dims();
  dims.resize(dims.size() + count, 1);
  s.set_input(1, tensor->reshaped(dims));
}

/// The second input without its outer axes of size 1, and the axis of the first where that starts.
struct Core {
  Shape shape;
  std::int64_t axis;
};

Core core_of_second_input(const Spelling& s) {
  Core core{s.shape(1), s.rank(0) - s.rank(1)};
  while (!core.shape.empty() && core.shape.back() == 1) core.shape.pop_back();
  for (; !core.shape.empty() && core.shape.front() == 1; ++core.axis) core.shape.erase(core.shape.begin());
  return core;
}

bool matches_at(const Shape& whole, const Shape& part, std::int64_t axis) {
  return axis >= 0 && std::equal(part.begin(), part.end(), whole.begin() + axis);
}

void reshape_to_core(Spelling& s, const Core& core) {
  const TensorPtr tensor = s.constant(1);
  s.set_input(1, tensor->reshaped(*static_dims(core.shape)));
}

void lower_broadcast(Spelling& s) {
  if (s.shape(0) == s.shape(1)) return;
  const std::string_view limit = "it broadcasts only its second input, and only over whole axes";
  s.require(s.rank(1) <= s.rank(0), limit);
  s.set({"broadcast", 1});
  if (has_size(*s.input(1), 1) || matches_at(s.shape(0), s.shape(1), s.rank(0) - s.rank(1))) return;
  const Core core = core_of_second_input(s);
  s.require(matches_at(s.shape(0), core.shape, core.axis), limit);
  reshape_to_core(s, core);
  s.set({"axis", core.axis});
}

std::string with_case(std::string text, bool upper) {
  for (char& letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    letter = static_cast<char>(upper ? std::toupper(code) : std::tolower(code));
  }
  return text;
}

}  // namespace

void consumed_inputs(Spelling& s) { s.unset("consumed_inputs"); }

void batch_norm_consumed_inputs(Spelling& s) {
  consumed_inputs(s);
  if (!s.rising()) s.set({"consumed_inputs", Ints{0, 0, 0, 1, 1}});  // It may update the mean and variance in place.
}

// From opset 7, it trains if it has more than one output.
void batch_norm_is_test(Spelling& s) {
  if (!s.rising()) {
    s.set_unless_default({"is_test", s.output_count() == 1});
    return;
  }
  if (s.integer("is_test") != 0) {
    s.require(s.drop_outputs(1), "it has only one output unless it trains");
  } else {
    s.require(s.output_count() > 1, "it cannot train with only one output, and its is_test is not set");
  }
  s.unset("is_test");
}

void cast_type_name(Spelling& s) {
  if (s.rising()) {
    const std::optional<DataType> type = parse_data_type(with_case(s.text("to"), /*upper=*/false));
    s.require(type.has_value(), "it must name a known type");
    s.set({"to", *type});
  } else {
    const std::int64_t type = s.integer("to");
    s.require(type > 0 && type < kDataTypeCount, "it must name a known type");
    s.set({"to", with_case(to_text(static_cast<DataType>(type)), /*upper=*/true)});
  }
}

void concat_axis(Spelling& s) {
  if (!s.has("axis")) s.set({"axis", 1});
}

void dropout_is_test(Spelling& s) {
  if (s.rising()) {
    s.require(s.integer("is_test") != 0 || *s.get<float>("ratio") == 0, "it cannot be told to train");
    s.unset("is_test");
  } else {
    s.set({"is_test", 1});
  }
}

void gemm_broadcast(Spelling& s) {
  s.unset("broadcast");
  const InternedShape& bias = s.input(2)->shape;
  if (!s.rising() && (!bias || bias != s.node().output()->facts.shape)) s.set({"broadcast", 1});
}

void integer_norm(Spelling& s) {
  if (!s.has("p")) return;
  if (s.rising()) {
    const float p = *s.get<float>("p");
    s.require(p == std::floor(p) && Range{p, p}.within(integer_range(DataType::Float)), "its p must be an integer");
    s.set({"p", static_cast<std::int64_t>(p)});
  } else {
    s.set({"p", static_cast<float>(s.integer("p"))});
  }
}

// Before opset 7, the second input lines up with the first at `axis`, or else at the end as in NumPy.
void numpy_broadcast(Spelling& s) {
  if (!s.rising()) {
    lower_broadcast(s);
    return;
  }
  if (s.integer("broadcast") != 0 && s.has("axis") && !has_size(*s.input(1), 1)) {
    const std::int64_t trailing = s.rank(0) - s.resolve(s.integer("axis"), s.rank(0)) - s.rank(1);
    s.require(trailing >= 0, "its second input must fit into the first");
    s.require(trailing == 0 || s.constant_or_null(1), "it has no axis, so its inputs must line up at their ends");
    if (trailing > 0) append_unit_axes(s, trailing);
  }
  s.unset("broadcast");
  s.unset("axis");
}

void output_sequence(Spelling& s) {
  s.unset("output_sequence");
  if (!s.rising() && s.node().output()) s.set({"output_sequence", 1});
}

void pad_attribute_name(Spelling& s) {
  const char* old_name = s.rising() ? "paddings" : "pads";
  s.set({s.rising() ? "pads" : "paddings", s.list(old_name)});
  s.unset(old_name);
}

// Before opset 7, a list of slopes has one for each channel, which is axis 1.
void prelu_broadcast(Spelling& s) {
  if (has_size(*s.input(1), 1) || s.rank(0) <= 2 || s.shape(0) == s.shape(1)) return;
  if (s.rising()) {
    if (s.rank(1) == 1) append_unit_axes(s, s.rank(0) - 2);
    return;
  }
  const Core core = core_of_second_input(s);
  s.require(core.axis == 1 && core.shape.size() == 1, "it has one slope, or one for each channel");
  reshape_to_core(s, core);
}

void reshape_input(Spelling& s) {
  consumed_inputs(s);
  move_list(s, "shape", 1);
}

void scan_batches(Spelling& s) { s.refuse(s.rising() ? "it has no batch axis" : "it scans a batch of sequences"); }

// Opset 6 gave the defaults more digits.
void selu_defaults(Spelling& s) {
  consumed_inputs(s);
  for (const char* name : {"alpha", "gamma"}) s.set_unless_default({name, *s.get<float>(name)});
}

// Opset 1 takes the sizes as an attribute or as an input, and has no default axis.
void split_attribute(Spelling& s) {
  if (s.rising() && s.input(1)) s.set({"split", s.constant(1)->integers()});
  s.omit_input(1);
  if (!s.rising()) s.set({"axis", s.integer("axis")});
}

// Opset 1 repeats along one axis, and takes the count and the axis as tensors of the data's type.
void tile_repeats(Spelling& s) {
  if (s.rising()) {
    Ints repeats(s.rank(), 1);
    repeats[s.resolve(s.single(2)->integer(0), s.rank())] = s.single(1)->integer(0);
    s.set_input(1, Tensor::list(repeats));
    s.omit_input(2);
    return;
  }
  const Ints repeats = s.constant(1)->integers();
  s.require(!repeats.empty() && std::ranges::count(repeats, 1) + 1 >= repeats.size(), "it repeats along one axis");
  const auto found = std::find_if(repeats.begin(), repeats.end() - 1, [](std::int64_t count) { return count != 1; });
  s.require(*found <= integer_range(s.type()).max, "the data's type must hold its count");
  s.set_input(1, Tensor::of_ints(s.type(), {}, {*found}));
  s.set_input(2, Tensor::of_ints(s.type(), {}, {found - repeats.begin()}));
}

void upsample_scales_list(Spelling& s) {
  if (s.text("mode") != "nearest") s.set({"mode", std::string(s.rising() ? "linear" : "bilinear")});
  if (s.rising()) {
    s.set({"scales", std::vector<float>{1, 1, *s.get<float>("height_scale"), *s.get<float>("width_scale")}});
    s.unset("height_scale");
    s.unset("width_scale");
    return;
  }
  const std::vector<float> scales = *s.get<std::vector<float>>("scales");
  s.require(scales.size() == 4 && scales[0] == 1 && scales[1] == 1, "it scales only the height and width of images");
  s.set({"height_scale", scales[2]});
  s.set({"width_scale", scales[3]});
  s.unset("scales");
}

}  // namespace onnxfit::steps
