// An op that refuses a type runs in another.
#include <algorithm>

#include "opset/signature.h"
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

bool shares_type(const Match& node, const Formal* formal) {
  if (!formal) return false;
  const Formal* data = find_signature(node.op(), node.opset())->inputs.at(node.op() == "Where" ? 1 : 0);
  return formal == data || (!formal->type_variable.empty() && formal->type_variable == data->type_variable);
}

/// The inputs whose type must be that of the node's data, and an empty place for each of the others.
Vals operands_of(const Match& node) {
  Vals operands = node.inputs();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!shares_type(node, find_signature(node.op(), node.opset())->inputs.at(i))) operands[i] = {};
  }
  return operands;
}

DataType data_type_of(const Match& node) { return node.input(node.op() == "Where" ? 1 : 0).type(); }

bool all_fit(const Match& node, DataType carrier) {
  return std::ranges::all_of(operands_of(node), [&](Val x) { return !x || fits(x, carrier); });
}

/// Each answer of `choose` is one of the types that the target really computes in.
DataType choose_carrier(Builder& b, DataType own) {
  std::vector carriers = {DataType::Int32, DataType::Int64, DataType::Double, DataType::Float};
  std::erase_if(carriers, [&](DataType type) {
    return type == own || (b.computes_in(type) != type && type != DataType::Int64) || !b.computes_in(type);
  });
  return b.choose(carriers);
}

/// A constant that the carrier cannot hold disproves the assumption at once.
void assume_all_fit(Builder& b, const Match& node, DataType carrier) {
  for (const Val x : operands_of(node)) {
    if (x.is_constant() && !fits(x, carrier)) decline(cat("a constant is too large for ", carrier));
  }
  assume_fit(b, carrier);
}

Vals run_in(Builder& b, const Match& node, DataType carrier) {
  const DataType own = data_type_of(node);
  Vals inputs = node.inputs();
  const Vals operands = operands_of(node);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!operands[i]) continue;
    if (is_integer(own)) mind_fp16(b, carrier, bounds_of(inputs[i]));
    inputs[i] = b.cast(inputs[i], carrier);
  }
  Vals outputs = b.again(node, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i] || !shares_type(node, find_signature(node.op(), node.opset())->outputs.at(i))) continue;
    if (is_integer(own) && holds_every(carrier, own)) outputs[i] = mend_empty_extreme(b, node.node(), outputs[i], own);
    // The maximum of nothing is the lowest number, and must come back as false.
    outputs[i] = own == DataType::Bool ? outputs[i] > 0 : b.cast(outputs[i], own);
  }
  return outputs;
}

/// Casts between the signed and the unsigned integers of one width keep every bit.
bool has_same_bits(Builder& b, DataType carrier, DataType own) {
  return is_integer(carrier) && is_integer(own) && bit_width(carrier) == bit_width(own) &&
         b.computes_in(carrier) == carrier;
}

Replacement move_in_other_type(Builder& b, const Match& node) {
  const bool repeats = node.is("Resize Upsample") && node.text("mode") == "nearest";
  if (!only_moves(node.node()) && !repeats && !has_trait(node.op(), kSelects)) return {};
  const DataType own = data_type_of(node);
  if (!is_integer(own) && own != DataType::Bool) return {};
  const DataType carrier = choose_carrier(b, own);
  const bool unordered = only_moves(node.node()) || node.op() == "Equal";
  if (!all_fit(node, carrier) && !(unordered && has_same_bits(b, carrier, own))) assume_all_fit(b, node, carrier);
  return run_in(b, node, carrier);
}

/// Whether the op means the same in the carrier, for numbers that both types hold.
bool carries_over(const Match& node, DataType carrier) {
  // The sum behind a mean is larger than both its operands and its result.
  if (node.is("ReduceMean")) return carrier != DataType::Float;
  return !node.is("Mod") || is_integer(carrier) || node.integer("fmod") != 0;
}

Range result_range(const Match& node) { return node.output().range.intersect(integer_range(data_type_of(node))); }

/// Whether it gives the same for all numbers that the node can meet, even if it overflows.
bool is_exact_in(Builder& b, const Match& node, DataType carrier) {
  const DataType own = data_type_of(node);
  if (has_trait(node.op(), kRing) && has_same_bits(b, carrier, own)) return true;
  const bool may_wrap = result_range(node) == integer_range(own);
  const bool wraps_alike =
      is_integer(carrier) && bit_width(*b.computes_in(carrier)) >= bit_width(b.computes_in(own).value_or(own));
  return all_fit(node, carrier) && (wraps_alike || (!may_wrap && result_range(node).within(integer_range(carrier))));
}

Replacement compute_in_other_type(Builder& b, const Match& node) {
  if (!has_trait(node.op(), kArithmetic) || !is_integer(data_type_of(node))) return {};
  const DataType own = data_type_of(node);
  const DataType carrier = choose_carrier(b, own);
  // A backend that has only floats may multiply by 1 / y, which `div-in-float` allows for.
  if (!carries_over(node, carrier) || (node.op() == "Div" && b.computes_in(own) == DataType::Float)) return {};
  if (!is_exact_in(b, node, carrier)) {
    if (is_small_integer(own)) return {};
    // Where the carrier holds the whole type, all that can go wrong is an overflow.
    assume_all_fit(b, node, holds_every(carrier, own) ? own : carrier);
  }
  mind_fp16(b, carrier, result_range(node));
  return run_in(b, node, carrier);
}

/// Runs the node with float in the place of each type that `replaced` picks.
Replacement run_in_float(Builder& b, const Match& node, bool (*replaced)(DataType)) {
  if (!node.node().subgraphs().empty() || node.is("BitCast Cast CastLike Identity")) return {};
  Vals inputs = node.inputs();
  bool any = false;
  for (Val& input : inputs) {
    if (input && input.facts().container != Container::Tensor) return {};
    if (!input || !replaced(input.facts().type)) continue;
    if (!b.computes_in(input.type())) return {};
    input = b.cast(input, DataType::Float);
    any = true;
  }
  if (!any) return {};
  Vals outputs = b.again(node, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] && outputs[i].facts().container != Container::Tensor) return {};
    if (outputs[i]) outputs[i] = b.cast(outputs[i], node.output(i).type);
  }
  return outputs;
}

Replacement saturate_bound(Builder& b, const Match& node) {
  const DataType own = node.input(0).type();
  if (!is_integer(own) || b.computes_in(own).value_or(own) == own) return {};
  const Range limits = integer_range(*b.computes_in(own));
  Vals inputs = node.inputs();
  bool any = false;
  for (std::size_t i = node.op() == "Clip" ? 1 : 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_constant() || bounds_of(inputs[i]).within(limits)) continue;
    const bool is_upper = node.op() == "Min" || (node.op() == "Clip" && i == 2);
    inputs[i] = is_upper ? b.min(inputs[i], limits.max) : b.max(inputs[i], limits.min);
    if (!bounds_of(inputs[i]).within(limits)) decline("its result is too large for the target's integers");
    any = true;
  }
  return any ? b.again(node, inputs) : Vals{};
}

Replacement half_op_in_float(Builder& b, const Match& node) { return run_in_float(b, node, is_half); }

Replacement double_op_in_float(Builder& b, const Match& node) {
  if (has_only_half(b)) return {};  // That is far from the stated 7 digits.
  return run_in_float(b, node, [](DataType type) { return type == DataType::Double; });
}

}  // namespace

extern const Rule kMoveInOtherType = {
    .name = "move-in-other-type",
    .ops = "*",
    .fidelity = Fidelity::Conditional,
    .summary = "Moves, selects or compares integers and bools in another type, where the op refuses their own.",
    .details = R"(
    Gather(x: bool, i)     ->  Gather(Cast<int32>(x), i) > 0
    MaxPool(x: uint8)      ->  Cast<uint8>(MaxPool(Cast<float>(x)))

It is exact if a type that the op takes holds every value that the inputs can have. As the last resort it assumes that
they fit: in 32 bits, within 2^53 for double, or within 2^24 for float.
)",
    .rewrite = move_in_other_type,
};

extern const Rule kComputeInOtherType = {
    .name = "compute-in-other-type",
    .ops = "*",
    .fidelity = Fidelity::Conditional,
    .summary = "Does integer arithmetic in another type, where the op refuses its own.",
    .details = R"(
    Add(x: uint8, y)       ->  Cast<uint8>(Add(Cast<int32>(x), Cast<int32>(y)))
    MatMul(x: int32, y)    ->  Cast<int32>(MatMul(Cast<float>(x), Cast<float>(y)))

In a wider integer it is exact, and overflow wraps around as before. In a narrower one or a float it is exact if the
operands and the result are known to fit, and otherwise assumes that.
)",
    .rewrite = compute_in_other_type,
};

extern const Rule kSaturateBound = {
    .name = "saturate-bound",
    .ops = "Clip Max Min",
    .summary = "Brings an int64 bound that stands for no limit into 32 bits, where the target computes in those.",
    .details = R"(
    Clip(x: int64, 0, 9223372036854775807)  ->  Clip(x, 0, 2147483647)
)",
    .rewrite = saturate_bound,
};

extern const Rule kHalfOpInFloat = {
    .name = "half-op-in-float",
    .ops = "*",
    .fidelity = Fidelity::Rounding,
    .summary = "Runs an op in float32, where it refuses float16 or bfloat16.",
    .details = R"(
    Softmax(x: float16)  ->  Cast<float16>(Softmax(Cast<float>(x)))
)",
    .rewrite = half_op_in_float,
};

extern const Rule kDoubleOpInFloat = {
    .name = "double-op-in-float",
    .ops = "*",
    .fidelity = Fidelity::Approximate,
    .summary = "Runs an op in float32 where it refuses double, with 7 digits and magnitudes up to 3.4e38.",
    .details = R"(
    Conv(x: double, w)  ->  Cast<double>(Conv(Cast<float>(x), Cast<float>(w)))
)",
    .rewrite = double_op_in_float,
};

}  // namespace onnxfit
