// What cannot stay quantized becomes a plain float model, and not one that goes through the motions of quantizing.
#include <algorithm>
#include <unordered_set>

#include "analysis/analyse.h"
#include "analysis/selection.h"
#include "passes/quantization/levels.h"
#include "passes/quantization/reach.h"

namespace onnxfit {

extern const Rule kDequantize;
extern const Rule kQuantizedMove;

namespace {

bool is_stored_dequantizer(const Node& node) {
  return node.is("DequantizeLinear") && node.output() && !node.output()->facts.from_data;
}

/// What a move gives lies on the grid already, since its operands did.
bool rounds_nothing(const Node& quantizer) {
  return quantizer.made_by == kQuantizedMove.name && !produced_by(quantizer.input(0), "Resize");
}

/// Whether the target takes a convolution whose operands are both dequantized.
bool takes_quantized_conv(const PassContext& context) {
  Patch patch;
  const Node nameless;
  Builder b(patch, context.setting, kDequantize, nameless, 0);
  const Val one = b.scalar(1, DataType::Float);
  const Val levels = quantize(b, b.reshape(one, {1, 1, 1, 1}), one, {}, DataType::Int8);
  const Val x = dequantize(b, levels, one, {});
  return b.accepts(b.unfolded("Conv", {x, x}, {{"kernel_shape", Ints{1, 1}}}));
}

/// Weights and biases, as the floats that they stand for.
Replacement stored_reals(Builder& b, const Match& node) {
  const DataType type = node.input(0).type();
  if ((!is_level_type(type) && type != DataType::Int32) || node.integer("block_size", 0) != 0) return {};
  const Val reals = in_arithmetic(b, node);
  return reals.is_constant() ? reals : Replacement();
}

class Dequantizer {
 public:
  explicit Dequantizer(PassContext& context) : context_(context), graph_(*context.model.graph) {}

  bool run() {
    survey();
    if (lost_.empty() && lost_layers_.empty()) return false;
    const bool unrounded = sweep_forwards(graph_, [&](Node& node) { return unround(node); });
    const bool stored = sweep_forwards(graph_, [&](Node& node) {
      return is_stored_dequantizer(node) && (!stays_quantized_ || lost_.contains(&node) || serves_lost_layers(node)) &&
             rewrite_in_place(context_, kDequantize, node);
    });
    if (unrounded || stored) {
      add_notes(context_.record.warnings, {{"quantization-lost", "Some quantized tensors are now floats.", ""}});
    }
    return unrounded || stored;
  }

 private:
  /// Finds the DequantizeLinear nodes that the target does not take in any spelling, and the layers that they cost.
  void survey() {
    std::size_t kept_layers = 0;
    bool fake_quantized = false;
    for_each_node(graph_, [&](Node& node) {
      if (node.is("DequantizeLinear") && is_lost(node)) lost_.insert(&node);
      if (!is_quantized_layer(node)) return;
      const bool is_float_op = node.is("Conv ConvTranspose Gemm MatMul");
      const Node* weights = dequantizer_of(node.input(1));
      if (node.is("Conv ConvTranspose") && !takes_conv()) lost_.insert(weights);
      const bool kept = is_float_op ? !lost_.contains(dequantizer_of(node.input(0))) && !lost_.contains(weights)
                                    : !is_refused(context_, node);
      if (is_float_op && produced_by(weights->input(0), "QuantizeLinear")) fake_quantized = true;
      if (kept) ++kept_layers;
      if (!kept) lost_layers_.insert(&node);
    });
    // A few layers whose zero points are 0 by chance are not worth a build for INT8.
    stays_quantized_ = kept_layers > 0 && kept_layers >= lost_layers_.size();
    // Rounding stays where it costs no layer, and where the weights are still floats, as training with it leaves them.
    drops_rounding_ = !context_.setting.exact &&
                      (context_.setting.target.denies_quantization() || (!lost_layers_.empty() && !fake_quantized));
  }

  bool takes_conv() {
    if (!takes_conv_) takes_conv_ = takes_quantized_conv(context_);
    return *takes_conv_;
  }

  bool is_lost(Node& node) const {
    if (!node.input(0) || !node.input(1) || !is_level_type(node.input(0)->facts.type)) return false;
    const TensorPtr scale = node.input(1)->facts.constant;  // A copy, since respelling the node can erase its input.
    const bool fixed = scale && scale->dims().size() <= 1 && (!node.input(2) || node.input(2)->facts.constant);
    if (!fixed) return is_refused(context_, node);
    const TensorPtr zero = node.input(2)
                               ? node.input(2)->facts.constant
                               : Tensor::of_ints(node.input(0)->facts.type, scale->dims(), Ints(scale->size()));
    return is_refused(context_, node) && !takes_parameters(context_, kDequantize, scale, zero);
  }

  bool serves_lost_layers(const Node& node) const {
    return std::ranges::all_of(node.output()->uses(), [&](const Use& use) { return lost_layers_.contains(use.node); });
  }

  /// The readers of the node's levels, if they all dequantize them again just as they were quantized.
  std::vector<Node*> matching_readers(const Node& node) const {
    const bool dynamic = node.is("DynamicQuantizeLinear");
    std::vector<Node*> readers;
    for (const Use& use : node.output()->uses()) {
      Node& reader = *use.node;
      if (!reader.is("DequantizeLinear") || use.index != 0 || reader.opaque || !reader.output() ||
          reader.output()->facts.type != node.input(0)->facts.type || (stays_quantized_ && !lost_.contains(&reader))) {
        return {};
      }
      if (dynamic ? reader.input(1) != node.output(1) || reader.input(2) != node.output(2)
                  : grid_of(reader) != grid_of(node))
        return {};
      readers.push_back(&reader);
    }
    return readers;
  }

  /// Takes out a DequantizeLinear, and with the last of them the node that quantizes for them.
  bool unround(Node& reader) {
    if (!reader.is("DequantizeLinear") || !reader.input(0)) return false;
    Node* node = reader.input(0)->producer();
    if (!node || node->opaque || reader.input(0) != node->output()) return false;
    if (node->is("QuantizeLinear")
            ? !grid_of(*node)
            : !(node->is("DynamicQuantizeLinear") && context_.setting.target.denies_quantization()))
      return false;
    // Weights keep their rounding, which costs nothing once they are stored.
    if (!node->output()->facts.from_data && node->made_by != kQuantizedMove.name) return false;
    if (!drops_rounding_ && !rounds_nothing(*node)) return false;
    auto [entry, is_first] = reals_.try_emplace(node->output());
    if (is_first && !matching_readers(*node).empty()) entry->second = &stand_in(*node);
    if (!entry->second) return false;
    hand_over(reader, *entry->second);
    return true;
  }

  /// The float tensor that takes the place of the node's levels.
  Value& stand_in(Node& node) {
    Value& source = *node.input(0);
    Patch patch;
    Builder b(patch, context_.setting, kDequantize, node, 0);
    const Val x = b.val(&source);
    const bool on_grid = rounds_nothing(node);
    if (!on_grid) assume_unrounded(b);
    context_.record.absorb(patch.record);
    const std::optional<Grid> grid = grid_of(node);
    if (!grid) return source;

    const Range limits = grid->range();
    Range reach = on_grid ? reach_of(b, x, bounded_).intersect(limits) : reach_of(b, x, bounded_);
    // Verification follows a tensor by its name, so only one that nothing else reads can take over that of the levels.
    const bool is_spare = source.producer() && source.uses().size() == 1 && &source.graph() == &node.graph() &&
                          !bounded_.contains(&source);
    Value* result = &source;
    if (!is_spare || !reach.within({limits.min - grid->step, limits.max + grid->step})) {
      result = b.unfolded("Clip", {x, b.scalar(limits.min, x.type()), b.scalar(limits.max, x.type())}).value();
      reach = {std::clamp(reach.min, limits.min, limits.max), std::clamp(reach.max, limits.min, limits.max)};
      patch.set_results({result});
      erase_unused(patch);
      patch.set_results({});
      node.graph().splice(node, patch.graph);
    }
    result->name = std::exchange(node.output()->name, "");
    result->declared = nullptr;
    bounded_[result] = reach;
    nameable_.insert(result);
    return *result;
  }

  /// Lets the readers of a DequantizeLinear read `reals` instead.
  void hand_over(Node& node, Value& reals) {
    Value& old = *node.output();
    const std::vector<Value*> inputs = node.inputs();
    context_.rewritten.push_back(node.origin);
    const bool takes_name = !old.name.empty() && &old.graph() == &reals.graph() && nameable_.erase(&reals) > 0;
    if (takes_name) {
      reals.name = std::exchange(old.name, "");
      reals.declared = old.declared;
    }
    Graph& graph = node.graph();
    if (old.is_graph_output() && !takes_name) {
      node.op = "Identity";
      node.attributes.clear();
      node.set_inputs({&reals});
      node.made_by = kDequantize.name;
    } else {
      replace_uses(old, reals);
      graph.erase(node);
    }
    std::ranges::copy(erase_orphans(inputs, graph, Reach::Model), std::back_inserter(context_.rewritten));
  }

  PassContext& context_;
  Graph& graph_;
  std::optional<bool> takes_conv_;
  bool stays_quantized_ = false;
  bool drops_rounding_ = false;
  std::unordered_set<const Node*> lost_;
  std::unordered_set<const Node*> lost_layers_;
  std::unordered_map<const Value*, Value*> reals_;  // For each tensor of levels. Null if it has to stay.
  std::unordered_set<const Value*> nameable_;       // Those of them that no DequantizeLinear has given its name yet.
  Bounded bounded_;
};

bool dequantize_model(PassContext& context) { return Dequantizer(context).run(); }

}  // namespace

extern const Rule kDequantize = {
    .name = "dequantize",
    .ops = "DequantizeLinear",
    .fidelity = Fidelity::Conditional,
    .stage = Stage::Model,
    .summary = "Makes plain floats of the tensors that the target cannot keep quantized.",
    .details = R"(
    DequantizeLinear(QuantizeLinear(x))  ->  Clip(x, lowest, highest)
    DequantizeLinear(weights)            ->  the floats that they stand for

Activations are no longer rounded, so each moves by at most one step, and the verdict states that as an assumption.
They are still clipped, since a quantizer drops a Relu or a Clip that the range makes needless. The Clip goes too where
`x` cannot leave the range. If most layers cannot stay quantized, none does. 

The rounding stays under `--exact`. Unless `--dequantize` is given, it also stays if no layer is lost, and in a model whose
weights are floats that pass through a QuantizeLinear, which may have been trained with it.
)",
    .rewrite = stored_reals,
    .edit = dequantize_model,
};

}  // namespace onnxfit
