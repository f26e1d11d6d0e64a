// New and renamed modes.
#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

template <typename Item>
Ints length_of(const std::vector<Item>& items) {
  return {std::ssize(items)};
}

/// The tensor that one of Constant's value_* attributes stands for, or null.
TensorPtr shorthand_tensor(const Attribute& attribute) {
  if (const auto* number = attribute.as<std::int64_t>()) return Tensor::of_ints(DataType::Int64, {}, {*number});
  if (const auto* number = attribute.as<float>()) return Tensor::of_reals(DataType::Float, {}, {*number});
  if (const auto* text = attribute.as<std::string>()) return Tensor::of_strings({}, {*text});
  if (const auto* list = attribute.as<Ints>()) return Tensor::list(*list);
  if (const auto* list = attribute.as<std::vector<float>>()) {
    return Tensor::of_reals(DataType::Float, length_of(*list), {list->begin(), list->end()});
  }
  if (const auto* list = attribute.as<std::vector<std::string>>()) return Tensor::of_strings(length_of(*list), *list);
  return nullptr;
}

}  // namespace

// Before opset 14 it trains if it has more than one output, and two of those are gone since.
void batch_norm_training(Spelling& s) {
  s.require(s.integer("training_mode") == 0 && s.output_count() == 1, "it has other outputs in training mode");
}

void constant_forms(Spelling& s) {
  for (const Attribute& attribute : s.node().attributes) {
    if (s.rising() || !attribute.name.starts_with("value_")) continue;
    s.require(!s.has("value"), "it must have exactly one value");
    s.set({"value", shorthand_tensor(attribute)});
    s.unset(attribute.name);
  }
}

void dropout_mask_type(Spelling& s) {
  s.require(s.drop_outputs(1), s.rising() ? "its mask is bool" : "its mask has the data's type");
}

void grid_sample_modes(Spelling& s) {
  if (!s.rising()) s.require(s.rank(s.input(0)->shape ? 0 : 1) == 4, "it samples only images, of rank 4");
  const std::string mode = s.text("mode");
  if (!s.has("mode") || mode == "nearest") return;
  // "bilinear" and "bicubic" became "linear" and "cubic".
  const std::string bare = mode.starts_with("bi") ? mode.substr(2) : mode;
  s.set({"mode", s.rising() ? bare : "bi" + bare});
}

void pad_wrap(Spelling& s) { s.require(s.rising() || s.text("mode") != "wrap", "it has no mode 'wrap'"); }

void roi_align_coordinates(Spelling& s) {
  const std::string name = "coordinate_transformation_mode";
  const std::string unshifted = "output_half_pixel";
  if (s.rising()) {
    s.set({name, unshifted});
  } else {
    s.require(s.text(name) == unshifted, "it does not shift its regions by half a pixel");
    s.unset(name);
  }
}

void scatter_min_max(Spelling& s) {
  const std::string reduction = s.text("reduction");
  s.require(s.rising() || (reduction != "min" && reduction != "max"), "it cannot reduce by min or max");
}

}  // namespace onnxfit::steps
