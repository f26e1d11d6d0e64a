// Removes an element type across the graph.
#include <algorithm>

#include "analysis/selection.h"
#include "passes/types/carry.h"
#include "rewrite/carriers.h"

namespace onnxfit {

extern const Rule kRemoveHalf;
extern const Rule kRemoveDouble;
extern const Rule kWidenIntegers;

namespace {

bool remove_half(PassContext& context) {
  const auto carrier = [&](const TypeRegion&, DataType type) {
    const bool absent = context.setting.target.support(type) == TypeSupport::Absent;
    return absent ? std::optional(DataType::Float) : std::nullopt;
  };
  const std::set<DataType> removed = remove_types(context, {kRemoveHalf, is_half, carrier});
  for (const DataType type : removed) {
    add_notes(context.record.warnings,
              {{"half-in-float", cat("What was ", type, " is now float, and is no longer rounded to 16 bits."), ""}});
  }
  return !removed.empty();
}

bool remove_double(PassContext& context) {
  const auto is_double = [](DataType type) { return type == DataType::Double; };
  const auto carrier = [](const TypeRegion&, DataType) { return DataType::Float; };
  if (context.setting.exact || remove_types(context, {kRemoveDouble, is_double, carrier}).empty()) return false;
  add_notes(context.record.warnings, {{"approximation", cat(kRemoveDouble.name, ": ", kRemoveDouble.summary), ""}});
  return true;
}

bool is_uncommon_integer(DataType type) { return is_small_integer(type) || is_unsigned(type); }

/// Whether the region only takes floats in, moves them about and hands floats on, as one of quantized values does.
bool suits_float(const TypeRegion& region) {
  const auto is_harmless = [](const Node* node) {
    if (node->is("Cast")) return is_float(node->input(0)->facts.type) || is_float(node->output()->facts.type);
    return only_moves(*node) || node->is("Constant MaxPool Resize Shape Size Upsample");
  };
  const auto interpolates = [](const Node* node) {
    const auto* mode = node->get<std::string>("mode");
    return node->is("Resize Upsample") && mode && *mode != "nearest";
  };
  return std::ranges::all_of(region.nodes, is_harmless) && std::ranges::none_of(region.nodes, interpolates) &&
         std::ranges::any_of(region.nodes, [](const Node* node) { return node->is("Cast MaxPool"); });
}

/// Whether an unsigned result may wrap around at zero. A remainder, `x - x / y * y`, does not.
bool may_wrap(const Node* node) {
  if (!node->is("Sub")) return node->is("BitwiseNot");
  const Node* product = produced_by(node->input(1), "Mul");
  const Node* quotient = product ? produced_by(product->input(0), "Div") : nullptr;
  if (quotient && quotient->input(0) == node->input(0) && quotient->input(1) == product->input(1)) return false;
  return node->input(0)->facts.range.min < node->input(1)->facts.range.max;
}

/// Whether it is plausible that the region's values stay within `room`.
bool may_stay_within(const TypeRegion& region, Range room) {
  const auto is_too_large = [&](const Value* value) {
    const TensorPtr& tensor = value->facts.constant;
    return tensor && std::ranges::any_of(tensor->reals(), [&](double each) { return each > room.max; });
  };
  return std::ranges::none_of(region.values, is_too_large) && std::ranges::none_of(region.nodes, may_wrap);
}

bool widen_integers(PassContext& context) {
  const DataType widest = context.setting.target.narrowed_to(DataType::Int64);
  const bool narrows_float = context.setting.target.narrowed_to(DataType::Float) != DataType::Float;
  const auto carrier = [&](const TypeRegion& region, DataType type) -> std::optional<DataType> {
    // Bytes are safe in a float even if the backend lowers that to float16, but an NPU may return 41 as 41.000004.
    const bool is_blurred = narrows_float && std::ranges::any_of(region.values, &Value::is_graph_output);
    if (is_small_integer(type))
      return bit_width(type) == 8 && suits_float(region) && !is_blurred ? DataType::Float : DataType::Int32;
    if (holds_every(widest, type)) return DataType::Int64;
    if (context.setting.exact || !may_stay_within(region, integer_range(widest))) return std::nullopt;
    return DataType::Int64;
  };
  for (const DataType type : remove_types(context, {kWidenIntegers, is_uncommon_integer, carrier})) {
    if (holds_every(widest, type)) continue;
    add_notes(context.record.assumptions,
              {{cat(widest, "-range"), cat("the values that were ", type, " fit in ", widest), ""}});
  }
  return !context.rewritten.empty() || !context.interface_changes.empty();
}

}  // namespace

extern const Rule kRemoveHalf = {
    .name = "remove-half",
    .ops = "*",
    .fidelity = Fidelity::Rounding,
    .stage = Stage::Model,
    .summary = "Carries float16 and bfloat16 as float32, where the target lacks them.",
    .details = R"(
    Cast<float>(Relu(Cast<float16>(x)))  ->  Relu(x)

Weights are widened, and results are no longer rounded to 16 bits, so one that overflowed there now stays finite.
Inputs and outputs of these types need `--allow-retype`.
)",
    .edit = remove_half,
};

extern const Rule kRemoveDouble = {
    .name = "remove-double",
    .ops = "*",
    .fidelity = Fidelity::Approximate,
    .stage = Stage::Model,
    .summary = "Carries double as float32, with 7 digits and magnitudes up to 3.4e38.",
    .details = R"(
    Cast<float>(Sqrt(Cast<double>(x)))  ->  Sqrt(x)

It changes only connected doubles of which the target refuses a node. A constant beyond float's range
becomes the largest float. Inputs and outputs need `--allow-retype`.
)",
    .edit = remove_double,
};

extern const Rule kWidenIntegers = {
    .name = "widen-integers",
    .ops = "*",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Carries small and unsigned integers in a wider type, and wraps them around where they would overflow.",
    .details = R"(
    Add(x: uint8, y)  ->  Add(x: int32, y) mod 256

It changes only connected values of which the target refuses a node, an input or an output. Those of 8 and 16 bits
become int32, or float for bytes that are only cast from and to floats, and that is exact. uint32 and uint64 become int64; where
the target's int64 cannot hold them all, it assumes that they fit, and leaves alone what subtracts. Inputs and outputs
need `--allow-retype`.
)",
    .edit = widen_integers,
};

}  // namespace onnxfit
