#include "precision/halving.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/analyse.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "precision/magnitudes.h"
#include "rewrite/patch.h"
#include "rewrite/tidy.h"
#include "target/legality.h"

namespace onnxfit::precision {
namespace {

/// A Resize's region is in fractions of sizes.
bool takes_type(const Node& node, std::size_t input, DataType type) {
  const Signature* signature = find_signature(node.op, node.opset);
  const Formal* formal = signature ? signature->inputs.at(input) : nullptr;
  return formal && formal->types.contains(type) && (input == 0 || !node.is("Resize"));
}

/// Most ops give the type of their inputs. These are told it.
void set_result_type(Node& node, DataType type) {
  if (!holds_floats(node.output())) return;
  if (node.is("Cast")) node.set({"to", type});
  if (!node.is("ConstantOfShape")) return;
  const TensorPtr* filling = node.get<TensorPtr>("value");
  node.set({"value", filling ? (*filling)->cast(type) : Tensor::of_ints(type, {1}, {0})});
}

}  // namespace

bool follows_node(const Node& node, std::size_t input, DataType type) {
  return holds_floats(node.input(input)) && takes_type(node, input, type);
}

bool can_halve(const Node& node, DataType type, const Target& target) {
  Graph scratch;
  scratch.detach();
  Node& copy = copy_into(scratch, node);
  bool changes = false;
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    if (!follows_node(node, i, type)) continue;
    const Value& input = *node.input(i);
    Value& half =
        input.is_stored() ? scratch.add_initializer(nullptr) : scratch.add_node("Cast", node.opset).add_output();
    half.facts = input.facts;
    half.facts.type = type;
    half.facts.constant = nullptr;
    // Limits may read a small constant. Of a weight they read only the type and the sizes.
    if (const TensorPtr& tensor = input.facts.constant)
      half.facts.constant = Tensor::of_recipe(type, tensor->dims(), {.compute = [=] { return tensor->cast(type); }});
    copy.set_input(i, &half);
    changes = true;
  }
  set_result_type(copy, type);
  if (infer(copy) || is_refused(copy, target)) return false;
  return holds_floats(node.output()) ? copy.output()->facts.type == type : changes;
}

/// Goes through a clone in running order, and gives each node its inputs in the type that it computes in.
class Halver::Copy {
 public:
  Copy(Halver& halver, Graph& graph, int opset) : halver_(halver), graph_(graph), opset_(opset) {}

  void halve(const NodeFlags& in_half) {
    std::vector<Node*> nodes;
    for (Node& node : graph_.nodes()) {
      if (in_half[nodes.size()]) halved_.insert(&node);
      nodes.push_back(&node);
    }
    std::vector<Value*> sources = fed_inputs(graph_);
    std::ranges::copy(graph_.initializers(), std::back_inserter(sources));
    for (Value* source : sources) serve_readers(*source, holds_floats(source), nodes.empty() ? nullptr : nodes.front());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Node& node = *nodes[i];
      std::vector<bool> had_floats;
      std::ranges::transform(node.outputs(), std::back_inserter(had_floats), holds_floats);
      if (halved_.contains(&node)) {
        set_result_type(node, halver_.type_);
        infer(node);
      }
      for (std::size_t k = 0; k < had_floats.size(); ++k) {
        if (node.output(k))
          serve_readers(*node.output(k), had_floats[k], i + 1 < nodes.size() ? nodes[i + 1] : nullptr);
      }
    }
    for (Node* node : nodes) {
      if (halved_.contains(node) && node->is("Cast")) drop_if_idle(*node);
    }
    erase_orphans(std::move(replaced_), graph_, Reach::OwnGraph);
  }

 private:
  /// A Cast from float to float is now one from half to half, which some backends refuse.
  void drop_if_idle(Node& cast) {
    if (cast.input(0)->facts.type != cast.output()->facts.type) return;
    if (cast.output()->is_graph_output()) {
      cast.op = Op("Identity");
      cast.attributes.clear();
    } else {
      replace_uses(*cast.output(), *cast.input(0));
      graph_.erase(cast);
    }
  }

  bool wants_half(const Use& use) const {
    return halved_.contains(use.node) && takes_type(*use.node, use.index, halver_.type_);
  }

  /// The readers that want the other type share one Cast, which goes ahead of `next`.
  void serve_readers(Value& value, bool had_floats, Node* next) {
    if (!had_floats) return;
    const bool is_half = value.facts.type == halver_.type_;
    std::vector<Use> others;
    std::ranges::copy_if(value.uses(), std::back_inserter(others), [&](const Use& use) {
      // Sizes are the same in either type.
      return wants_half(use) != is_half && !has_trait(*use.node, kMeasures);
    });
    if (others.empty()) {
      if (is_half) value.declared = nullptr;
      return;
    }
    constexpr std::int64_t kMostStoredTwice = 1024;
    const bool is_only_half = others.size() == value.uses().size();
    const bool stores =
        value.is_stored() && value.facts.constant && (is_only_half || value.facts.constant->size() <= kMostStoredTwice);
    Value& other = stores ? stored(value, is_only_half) : cast(value, is_half ? DataType::Float : halver_.type_, next);
    // The name and what is declared under it stay with the floats.
    if (is_half) {
      other.name = std::exchange(value.name, "");
      other.declared = std::exchange(value.declared, nullptr);
    }
    for (const Use& use : others) use.node->set_input(use.index, &other);
  }

  Value& stored(Value& weight, bool takes_its_place) {
    TensorPtr& half = halver_.weights_[weight.facts.constant];
    if (!half) half = weight.facts.constant->cast(halver_.type_);
    replaced_.push_back(&weight);
    return graph_.add_initializer(half, takes_its_place ? std::exchange(weight.name, "") : "");
  }

  Value& cast(Value& value, DataType type, Node* next) {
    Node& node = graph_.add_node("Cast", opset_, next);
    node.name = value.name;
    node.made_by = "precision";
    node.origin = value.producer() ? value.producer()->origin : -1;
    node.set({"to", type});
    node.set_inputs({&value});
    Value& result = node.add_output();
    infer(node);
    return result;
  }

  Halver& halver_;
  Graph& graph_;
  int opset_;
  std::unordered_set<const Node*> halved_;
  std::vector<Value*> replaced_;
};

Model Halver::halve(const NodeFlags& in_half) {
  Model mixed = clone(model_);
  mixed.path.clear();
  // The rules' nodes have their names by now, and must not get longer ones.
  for_each_node(*mixed.graph, [](Node& node) { node.made_by = {}; });
  Copy(*this, *mixed.graph, mixed.opset()).halve(in_half);
  assign_names(*mixed.graph);
  analyse_again(mixed);
  return mixed;
}

}  // namespace onnxfit::precision
