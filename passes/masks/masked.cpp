#include "passes/masks/masked.h"

#include <map>

#include "analysis/selection.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostNodes = 64;

/// The mask may be there to keep such operands from the op. At the other places, an integer division would trap, and
/// a NaN or an infinity would get past a Where that has to multiply.
bool may_be_out_of_domain(const Match& node, std::size_t index, Val operand) {
  const bool divides = index == 1 && node.is("Div Mod");
  if (!operand || !is_float(operand.type())) return divides && operand.range().min <= 0;
  if (operand.is_constant() || (node.op() == "Pow" && node.input(1).is(2))) return false;
  return divides || node.is("Acos Acosh Asin Atanh Cosh Exp Log Pow Reciprocal Sinh Sqrt");
}

class Spreader {
 public:
  Spreader(Builder& b, const Region& region) : b_(b), region_(region) {}

  Val spread(Val compact) {
    if (const auto done = done_.find(compact.value()); done != done_.end()) return done->second;
    if (done_.size() > kMostNodes) return {};
    done_[compact.value()] = {};
    return done_[compact.value()] = compute(compact);
  }

 private:
  Val compute(Val compact) {
    if (const auto selection = as_selection(*compact.value()); selection && is_of_region(*selection)) {
      for (const Node* node : selection->nodes) b_.covers(*node);
      const Val data = b_.val(selection->data);
      condition(b_, {data, region_.mask, region_.axis});
      return data;
    }
    if (!selection_behind(*compact.value())) return uniform(compact);
    const Node* node = compact.value()->producer();
    return is_elementwise(*node) ? recompute(Match(b_, *node)) : Val();
  }

  bool is_of_region(const Selection& selection) const {
    const Region read{b_.val(selection.data), region_.mask, region_.axis};
    return selection.axis == region_.axis && same_mask(selection.mask, region_.mask.value()) &&
           read.x.rank() == region_.x.rank() && read.is_plausible();
  }

  /// A value that broadcasts along the axis into which the mask's axes were compacted.
  Val uniform(Val x) {
    const int axis = x.rank() - region_.trailing() - 1;
    if (axis < 0) return x;
    if (x.dim(axis) != 1 || axis > region_.axis) return {};
    return b_.unsqueeze(x, axes_from(axis, axis + region_.mask.rank() - 1));
  }

  Val recompute(const Match& node) {
    Vals inputs = node.inputs();
    for (Val& input : inputs) {
      if (!input) continue;
      input = spread(input);
      if (!input) return {};
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (may_be_out_of_domain(node, i, inputs[i]))
        inputs[i] = b_.where(condition(b_, region_), inputs[i], node.op() == "Atanh" ? 0 : 1);
    }
    return b_.again(node, inputs).at(0);
  }

  Builder& b_;
  const Region& region_;
  std::map<const Value*, Val> done_;
};

}  // namespace

bool Region::is_plausible() const {
  if (mask.rank() == 0 || trailing() < 0) return false;
  for (int i = 0; i < mask.rank(); ++i) {
    if (mask.dim(i).is_static() && x.dim(axis + i).is_static() && mask.dim(i) != x.dim(axis + i)) return false;
  }
  return true;
}

Val condition(Builder& b, const Region& region) {
  if (!region.is_plausible()) decline(cat("a mask of ", region.mask.facts(), " does not suit ", region.x.facts()));
  for (int i = 0; i < region.mask.rank(); ++i) {
    if (region.mask.dim(i) == region.x.dim(region.axis + i)) continue;
    b.assume("mask-shape", "each mask has the sizes of the axes that it selects from, as PyTorch demands");
  }
  const Val mask = b.cast(b.val(plain_mask(region.mask.value())), DataType::Bool);
  return b.place(mask, 0, mask.rank() + region.trailing());
}

Val spread(Builder& b, Val compact, const Region& region) { return Spreader(b, region).spread(compact); }

Val assign(Builder& b, const Region& region, Val compact, bool accumulate) {
  const Val where = condition(b, region);
  Val value = spread(b, compact, region);
  if (!value) decline("what it assigns depends on the order of the selected places");
  value = b.cast(value, region.x.type());
  return b.where(where, accumulate ? region.x + value : value, region.x);
}

Region unflattened(Builder& b, Val x, Val mask, int axis) {
  const Node* flatten = mask.produced_by("Reshape");
  if (flatten && b.val(flatten->input(1)).is(-1)) {
    if (const Region region{x, b.val(flatten->input(0)), axis}; region.is_plausible()) return region;
  }
  return {x, mask, axis};
}

}  // namespace onnxfit
