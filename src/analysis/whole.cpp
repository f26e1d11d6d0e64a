#include "analysis/whole.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <vector>

#include "ops/traits.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostValuesFollowed = 4096;

bool lacks_fraction(double number) { return number == std::trunc(number); }

/// Whether the type or the bounds leave no room for a fraction.
bool is_too_coarse(const Facts& facts) {
  if (is_integer(facts.type) || facts.type == DataType::Bool) return true;
  return facts.type == DataType::Float && facts.range.min >= 0x1p23;
}

/// A float32 of at most 1, to a power this near to 0, is 0 or 1.
bool is_vanishing_power(const Node& node) {
  if (!node.is("Pow") || !node.input(0) || !node.input(1)) return false;
  const Facts& base = node.input(0)->facts;
  const TensorPtr& exponent = node.input(1)->facts.constant;
  return base.type == DataType::Float && base.range.within({0, 1}) && exponent && exponent->size() == 1 &&
         std::abs(exponent->real(0)) <= 0x1p-40;
}

bool keeps_whole(const Node& node) {
  const auto is_whole_setting = [](const Attribute& attribute) {
    const auto* number = attribute.as<float>();
    return !attribute.as<TensorPtr>() && (!number || lacks_fraction(*number));
  };
  constexpr OpSet kClosed =
      "Abs Add Cast Clip CumSum MatMul Max Min Mul Neg ReduceMax ReduceMin ReduceProd ReduceSum Relu Sub Sum Where";
  return (node.is(kClosed) || only_moves(node)) && std::ranges::all_of(node.attributes, is_whole_setting);
}

}  // namespace

bool is_whole(const Value& value) {
  std::vector<const Value*> pending = {&value};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (!next || !seen.insert(next).second || is_too_coarse(next->facts)) continue;
    if (!is_float(next->facts.type) || seen.size() > kMostValuesFollowed) return false;
    if (const TensorPtr& tensor = next->facts.constant) {
      if (std::ranges::all_of(tensor->reals(), lacks_fraction)) continue;
      return false;
    }
    const Node* node = next->producer();
    if (node && (node->is("Ceil Floor Round") || is_vanishing_power(*node))) continue;
    if (!node || !keeps_whole(*node)) return false;
    pending.insert(pending.end(), node->inputs().begin(), node->inputs().end());
  }
  return true;
}

}  // namespace onnxfit
