// Changes in what shapes an op takes, and in what it makes of them.
#include <algorithm>

#include "opset/changes/steps.h"

namespace onnxfit::steps {
namespace {

bool never_zero(const Dim& size) { return size.is_static() ? size != 0 : size.lower_bound() > 0; }

/// Whether reading a 0 in Reshape's shape as "copy the input's size" changes nothing.
bool zeros_are_harmless(const Spelling& s) {
  const InternedShape& data = s.input(0)->shape;
  // Data that is not empty cannot take a shape that is.
  if (data && std::ranges::all_of(*data, never_zero)) return true;
  if (s.input(1)->range.min > 0) return true;
  const auto sizes = s.elements(1);
  if (!sizes) return false;
  for (std::size_t i = 0; i < sizes->size(); ++i) {
    const bool copies_itself = data && i < data->size() && (*data)[i] == (*sizes)[i];
    if (!copies_itself && !never_zero((*sizes)[i])) return false;
  }
  return true;
}

bool outputs_have_one_shape(const Node& node) {
  return std::ranges::all_of(node.outputs(), [&](const Value* output) {
    return output && output->facts.shape && output->facts.shape == node.output()->facts.shape;
  });
}

}  // namespace

// A mask that is shorter than the keys broadcasts in opset 23, and is padded with "ignore" from 24.
void attention_mask_length(Spelling& s) {
  if (!s.input(3) || (!s.rising() && s.input(6))) return;
  const auto sequence_length = [&](std::size_t index) { return s.shape(index)[s.resolve(-2, s.rank(index))]; };
  const Dim keys = sequence_length(1) + (s.input(4) ? sequence_length(4) : Dim(0));
  const Dim mask = s.rank(3) == 0 ? Dim(1) : s.shape(3).back();
  if (mask == keys || (s.rising() && mask.lower_bound() > 1)) return;
  s.refuse(s.rising() ? "a mask that is shorter than the keys is padded, and its own may be"
                      : "its mask must be known to be as long as the keys");
}

void depth_to_space_mode(Spelling& s) {
  // The modes order the channels differently, which cannot show if only one is left.
  const Dim block = s.integer("blocksize");
  const InternedShape& shape = s.input(0)->shape;
  if (block == 1 || (shape && shape->size() == 4 && block.times(block) == (*shape)[1])) s.unset("mode");
}

void gemm_bias(Spelling& s) {
  if (s.rising() || s.input(2)) return;
  s.set_input(2, Tensor::of_ints(s.type(), {1}, {0}));
  s.unset("beta");
}

// Opset 18 has a scale and a bias for each group, and 21 for each channel. The former is withdrawn, so this only rises.
void group_norm_channels(Spelling& s) {
  if (s.input(0)->type == DataType::Double) s.set({"stash_type", DataType::Double});
  const Dim channels = s.shape()[s.resolve(1, s.rank())];
  const std::int64_t groups = s.integer("num_groups");
  if (channels == groups) return;
  const std::int64_t count = channels.value().value_or(0);
  s.require(count > 0 && groups > 0 && count % groups == 0, "its channels must be a known multiple of its groups");
  s.require(count <= kMostElementsMade, "it needs a scale for each channel, and there are too many");
  for (const std::size_t index : {1, 2}) {
    const TensorPtr per_group = s.constant(index);
    s.require(per_group->size() == groups, "its scale and bias must start out with one value for each group");
    std::vector<double> per_channel;
    for (const double value : per_group->reals()) per_channel.insert(per_channel.end(), count / groups, value);
    s.set_input(index, Tensor::of_reals(per_group->type(), {count}, per_channel));
  }
}

void if_branch_shapes(Spelling& s) {
  if (s.rising()) return;
  const std::vector<Value*>& first = (*s.get<GraphPtr>("then_branch"))->outputs();
  const std::vector<Value*>& second = (*s.get<GraphPtr>("else_branch"))->outputs();
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    s.require(!first[i] || !second[i] || (first[i]->facts.shape && first[i]->facts.shape == second[i]->facts.shape),
              "its branches must be known to give the same shapes");
  }
}

void reshape_allow_zero(Spelling& s) {
  if (s.integer("allowzero") == 0) return;
  s.require(zeros_are_harmless(s), "a 0 in its shape copies a size of the input, and its shape may hold one");
  s.unset("allowzero");
}

// With num_outputs the last part may be smaller. Before, parts without a list of sizes had to be equal.
void split_parts(Spelling& s) {
  if (s.input(1) && has_size(*s.input(1), 0)) s.omit_input(1);
  if (s.input(1)) return;
  const auto parts = static_cast<std::int64_t>(s.output_count());
  if (s.rising()) {
    s.set({"num_outputs", parts});
    return;
  }
  s.require(s.integer("num_outputs") == parts, "it makes as many parts as it has outputs");
  s.unset("num_outputs");
  if (parts == 1 || outputs_have_one_shape(s.node())) return;
  const Dim size = s.shape()[s.resolve(s.integer("axis"), s.rank())];
  if (size.divided_by(parts)) return;
  s.require(size.is_static(), "its parts must be equal, and the size may not divide evenly");
  Ints sizes(parts, *size.value() / parts + 1);
  sizes.back() = *size.value() - sizes.front() * (parts - 1);
  s.require(sizes.back() >= 0, "its input must be long enough for all its parts");
  s.set_input(1, Tensor::list(sizes));
}

void variadic_broadcast(Spelling& s) {
  for (std::size_t i = 1; !s.rising() && i < s.input_count(); ++i) {
    const bool same = s.node().input(i) == s.node().input(0) || (s.input(0)->shape && s.input(i)->shape == s.shape());
    s.require(same, "it does not broadcast, so its inputs must be known to have one shape");
  }
}

}  // namespace onnxfit::steps
