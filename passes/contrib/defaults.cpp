// ONNX Runtime's own ops gain attributes and inputs from release to release, all under version 1 of their domain.
#include <algorithm>

#include "rewrite/builder.h"
#include "rewrite/pass.h"
#include "support/text.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

struct LateAttributes {
  OpSet ops;
  Attributes neutral;  ///< The values that mean the same as leaving the attribute out.
};

const std::vector<LateAttributes>& late_attributes() {
  static const std::vector<LateAttributes> table = {
      {"com.microsoft::Attention com.microsoft::QAttention",
       {{"do_rotary", 0},
        {"mask_filter_value", -10000.0F},
        {"past_present_share_buffer", 0},
        {"rotary_embedding_dim", 0},
        {"scale", 0.0F}}},
      {"com.microsoft::BeamSearch com.microsoft::GreedySearch", {{"vocab_size", -1}}},
      {"com.microsoft::CausalConvWithState", {{"channels_last", 0}, {"dilation", 1}, {"state_window", 0}}},
      {"com.microsoft::FusedMatMul", {{"transBatchA", 0}, {"transBatchB", 0}}},
      {"com.microsoft::GatherBlockQuantized", {{"bits", 4}}},
      {"com.microsoft::GroupQueryAttention",
       {{"causal", 1},
        {"k_quant_type", std::string("NONE")},
        {"qk_output", 0},
        {"sliding_window_cache", 0},
        {"smooth_softmax", 0},
        {"smooth_softmax", -1},
        {"softcap", 0.0F},
        {"v_quant_type", std::string("NONE")}}},
      {"com.microsoft::LinearAttention", {{"state_window", 0}}},
      {"com.microsoft::MatMulBnb4", {{"training_mode", 0}, {"transB", 1}}},
      {"com.microsoft::MatMulNBits", {{"accuracy_level", 0}, {"weight_prepacked", 0}}},
      {"com.microsoft::MultiHeadAttention", {{"unidirectional", 0}}},
      {"com.microsoft::QMoE", {{"accuracy_level", 0}, {"quant_type", std::string("int")}, {"weights_prepacked", -1}}},
      {"com.microsoft::RotaryEmbedding", {{"is_packed_batching", 0}, {"num_heads", 0}, {"rotary_embedding_dim", 0}}},
  };
  return table;
}

template <typename... Kinds>
bool holds_same(const Attribute& a, const Attribute& b) {
  return ((a.as<Kinds>() && b.as<Kinds>() && *a.as<Kinds>() == *b.as<Kinds>()) || ...);
}

bool is_neutral(const Node& node, const Attribute& attribute) {
  return std::ranges::any_of(late_attributes(), [&](const LateAttributes& row) {
    return node.is(row.ops) && std::ranges::any_of(row.neutral, [&](const Attribute& neutral) {
             return neutral.name == attribute.name && holds_same<std::int64_t, float, std::string>(neutral, attribute);
           });
  });
}

std::size_t count_blockers(const Node& node, const Target& target) {
  return std::ranges::count(review(node, target), false, &Finding::warning);
}

/// Returns whether it did, which is only if the target then has less to object to.
bool spell_plainly(Node& node, const Target& target) {
  const std::size_t before = count_blockers(node, target);
  if (before == 0) return false;
  const Attributes attributes = node.attributes;
  const std::vector<Value*> inputs = node.inputs();

  std::erase_if(node.attributes, [&](const Attribute& attribute) { return is_neutral(node, attribute); });
  if (node.op == "com.microsoft::MatMulNBits" && !node.attribute("bits")) node.set({"bits", 4});
  std::vector<Value*> given = inputs;
  while (!given.empty() && !given.back()) given.pop_back();
  node.set_inputs(given);
  if (count_blockers(node, target) < before) return true;

  node.attributes = attributes;
  node.set_inputs(inputs);
  return false;
}

bool contrib_defaults(PassContext& context) {
  for_each_node(*context.model.graph, [&](Node& node) {
    if (node.op.domain() != "com.microsoft" || !spell_plainly(node, context.setting.target)) return;
    context.rewritten.push_back(node.origin);
  });
  return !context.rewritten.empty();
}

}  // namespace

extern const Rule kContribDefaults = {
    .name = "contrib-defaults",
    .ops = "*",
    .stage = Stage::Model,
    .summary = "Spells ONNX Runtime's own ops as its earlier releases know them, where that means the same.",
    .details = R"(
    GroupQueryAttention<softcap=0>(..., cos, sin, "", "")  ->  GroupQueryAttention(..., cos, sin)
    MatMulNBits(a, b, scales)                              ->  MatMulNBits<bits=4>(a, b, scales)

It drops the later attributes that have their default, and the empty names at the end of the inputs.
)",
    .edit = contrib_defaults,
};

}  // namespace onnxfit
