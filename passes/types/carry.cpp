#include "passes/types/carry.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/analyse.h"
#include "analysis/whole.h"
#include "opset/schema.h"
#include "rewrite/carriers.h"
#include "rewrite/drafting.h"

namespace onnxfit {
namespace {

constexpr int kMostExpansions = 3;

using Carriers = std::map<DataType, DataType>;

bool is_type_bound(const Node& node, const Carriers& carriers) {
  return has_trait(node, kTypeBound) && is_integer(carriers.begin()->first);
}

/// A finite double stays finite, since a huge one is a bound or a mask, and an infinity would act otherwise.
TensorPtr carried(const Tensor& tensor, DataType carrier) {
  if (tensor.type() != DataType::Double) return tensor.cast(carrier);
  const Range limits = finite_range(carrier);
  std::vector<double> values = tensor.reals();
  for (double& value : values) value = std::isfinite(value) ? std::clamp(value, limits.min, limits.max) : value;
  return Tensor::of_reals(carrier, tensor.dims(), values);
}

/// The first patch that a rule for this very op drafts, legal or not.
std::unique_ptr<Patch> spelled_out(const PassContext& context, const Node& node) {
  for (const Rule* rule : context.rules) {
    if (rule->stage != Stage::Lower || (!node.is(rule->ops.set) && node.op != rule->ops.named)) continue;
    for (std::size_t variant = 0, variants = 1; variant < variants; ++variant) {
      Draft drafted = draft(*rule, variant, node, context.setting);
      variants = drafted.variants;
      const auto is_same_op = [&](const Node& made) { return made.op == node.op; };
      if (drafted.patch && std::ranges::none_of(drafted.patch->graph.nodes(), is_same_op))
        return std::move(drafted.patch);
    }
  }
  return nullptr;
}

bool casts_float(const Node& node) { return node.is("Cast CastLike") && is_float(node.input(0)->facts.type); }

/// Whether the node's result can lie outside `range` once nothing wraps it. A float that is cast must fit.
bool may_leave(const Node& node, Range range) {
  if (!has_trait(node, kMayOverflow) || only_moves(node) || casts_float(node)) return false;
  return !node.is("Cast") || !node.input(0)->facts.range.within(range);
}

class Remover {
 public:
  Remover(PassContext& context, const Removal& removal)
      : context_(context), removal_(removal), interpose_(context, removal.rule) {}

  std::set<DataType> run() {
    for (int round = 0; round < kMostExpansions && spell_out_type_bound();) ++round;
    for (const auto& [region, carriers] : plan()) {
      if (std::ranges::none_of(region.nodes, [&](const Node* node) { return is_type_bound(*node, carriers); }))
        carry(region, carriers);
    }
    return removed_;
  }

 private:
  std::vector<std::pair<TypeRegion, Carriers>> plan() const {
    const std::set<const Value*> edges = refused_edges(context_);
    std::vector<std::pair<TypeRegion, Carriers>> chosen;
    for (TypeRegion& region : find_regions(*context_.model.graph, removal_.belongs)) {
      const bool at_edge = std::ranges::any_of(region.values, [&](const Value* x) { return edges.contains(x); });
      const auto refused = [&](const Node* node) { return is_refused(*node, context_.setting.target); };
      if (at_edge ? !context_.retype : std::ranges::none_of(region.nodes, refused)) continue;
      if (Carriers carriers = carriers_for(region); !carriers.empty())
        chosen.emplace_back(std::move(region), std::move(carriers));
    }
    return chosen;
  }

  /// Empty if the region must stay as it is.
  Carriers carriers_for(const TypeRegion& region) const {
    const auto is_opaque = [](const Node* node) {
      return !node->op.domain().empty() || !op_exists(node->op) || node->is("BitCast ImageDecoder Optional");
    };
    if (std::ranges::any_of(region.nodes, is_opaque)) return {};
    Carriers carriers;
    for (const Value* value : region.values) {
      // A Cast at the edge needs a tensor, and a node that can take the output's name.
      const bool passes_through = value->kind() != Value::Kind::Computed && !uses_as_output(*value).empty();
      if (!context_.retype && is_edge(*value) && (passes_through || value->facts.container != Container::Tensor))
        return {};
      if (carriers.contains(value->facts.type)) continue;
      const std::optional<DataType> carrier = removal_.carrier(region, value->facts.type);
      if (!carrier) return {};
      carriers[value->facts.type] = *carrier;
    }
    return carriers;
  }

  bool spell_out_type_bound() {
    std::vector<Node*> nodes;
    for (const auto& [region, carriers] : plan()) {
      std::ranges::copy_if(region.nodes, std::back_inserter(nodes),
                           [&](const Node* node) { return is_type_bound(*node, carriers); });
    }
    bool any = false;
    // Forwards, since a patch can orphan only nodes ahead of it.
    for (Node* node : nodes) {
      const std::unique_ptr<Patch> patch = spelled_out(context_, *node);
      if (!patch) continue;
      context_.record.absorb(patch->record);
      context_.rewritten.push_back(node->origin);
      std::ranges::copy(splice(*node, *patch, Reach::Model), std::back_inserter(context_.rewritten));
      any = true;
    }
    return any;
  }

  void carry(const TypeRegion& region, const Carriers& carriers) {
    std::unordered_map<const Value*, DataType> before;
    for (const Value* value : region.values) before[value] = value->facts.type;
    for (Value* value : region.values) {
      if (value->kind() != Value::Kind::Computed) carry_source(*value, carriers.at(value->facts.type));
    }
    for (Node* node : region.nodes) {
      context_.rewritten.push_back(node->origin);
      retype_attributes(*node, carriers);
      infer(*node);
      // Only a node that a rule made may have a type that its op lacks, for the driver to mend.
      if (node->made_by.empty() && schema_violation(*node)) node->made_by = removal_.rule.name;
      for (Value* output : node->outputs()) {
        if (before.contains(output)) carry_result(*output, before[output], carriers.at(before[output]));
      }
      mark_if_idle(*node);
    }
    for (const auto& [type, carrier] : carriers) removed_.insert(type);
  }

  /// An initializer, or an input of any graph.
  void carry_source(Value& value, DataType carrier) {
    if (is_edge(value) && !context_.retype) {
      interpose_(value, value.uses(), [&](Builder& b, Val x) { return b.cast(x, carrier); });
      return;
    }
    mend_declaration(value, carrier);
    if (value.kind() == Value::Kind::Initializer) value.facts = Facts::of(carried(*value.facts.constant, carrier));
    value.facts.type = carrier;
  }

  void carry_result(Value& value, DataType type, DataType carrier) {
    value.facts.type = carrier;
    Value& result = is_integer(type) ? keep_in_range(value, type) : value;
    if (context_.retype || !is_edge(result)) return mend_declaration(result, carrier, type);
    interpose_(result, uses_as_output(result),
               [&](Builder& b, Val x) { return b.unfolded("Cast", {x}, {{"to", type}}); });
  }

  /// Makes a value in a wider type behave as the integer `type` that it was.
  Value& keep_in_range(Value& value, DataType type) {
    Node& node = *value.producer();
    const DataType carrier = value.facts.type;
    // What was promised of the narrow value need not hold before it has wrapped around.
    const Range promised = std::exchange(value.promised, {}).intersect(integer_range(type));
    if (has_trait(node, kMayOverflow) || node.is("ReduceMax ReduceMin")) infer(node);
    Value& result = interpose_(value, value.uses(), [&](Builder& b, Val x) {
      if (casts_float(node) && is_float(carrier)) return is_whole(*node.input(0)) ? x : truncate(b, x);
      if (!holds_every(context_.setting.target.narrowed_to(carrier), type)) return x;
      return may_leave(node, promised) ? wrap_around(b, x, type) : mend_empty_extreme(b, node, x, type);
    });
    result.promised = promised;
    result.facts.range = result.facts.range.intersect(promised);
    return result;
  }

  void mend_declaration(Value& value, DataType carrier, DataType before = DataType::Undefined) {
    if (is_edge(value)) {
      if (before != DataType::Undefined) value.facts.type = before;
      redeclare(context_, value, carrier);
    } else if (value.declared) {
      Declaration declaration = *value.declared;
      declaration.type = carrier;
      value.declared = std::make_shared<const Declaration>(std::move(declaration));
    }
  }

  static void retype_attributes(Node& node, const Carriers& carriers) {
    for (Attribute& attribute : node.attributes) {
      const bool names_type = attribute.name == "to" || attribute.name == "stash_type" ||
                              attribute.name.ends_with("dtype") || attribute.name.ends_with("datatype") ||
                              attribute.name.ends_with("precision");
      const auto* number = attribute.as<std::int64_t>();
      if (names_type && number && carriers.contains(static_cast<DataType>(*number))) {
        attribute.payload = static_cast<std::int64_t>(carriers.at(static_cast<DataType>(*number)));
      } else if (const auto* tensor = attribute.as<TensorPtr>(); tensor && carriers.contains((*tensor)->type())) {
        attribute.payload = carried(**tensor, carriers.at((*tensor)->type()));
      }
    }
  }

  /// A Cast between two types that now share a carrier becomes an Identity, and `drop_idle_casts` takes it out.
  void mark_if_idle(Node& node) const {
    if (!node.is("Cast CastLike") || node.input(0)->facts.type != node.output()->facts.type) return;
    node.op = "Identity";
    node.attributes.clear();
    node.set_inputs({node.input(0)});
    node.made_by = removal_.rule.name;
  }

  PassContext& context_;
  const Removal& removal_;
  Interposer interpose_;
  std::set<DataType> removed_;
};

/// Takes out the Identity nodes that `rule` left, unless an output of a graph needs them for its name.
void drop_idle_casts(Graph& graph, const Rule& rule) {
  std::vector<Node*> idle;
  for_each_node(graph, [&](Node& node) {
    if (node.is("Identity") && node.made_by == rule.name) idle.push_back(&node);
  });
  for (Node* node : idle) {
    Value& from = *node->input(0);
    Value& to = *node->output();
    if (to.is_graph_output()) {
      if (!from.producer() || from.is_stored() || from.is_graph_output() || &from.graph() != &to.graph()) continue;
      from.name = to.name;
      from.declared = to.declared;
    }
    // A range that holds of the Cast's result holds of an input that it leaves as it is.
    from.promised = from.promised.intersect(to.promised);
    replace_uses(to, from);
    node->graph().erase(*node);
  }
}

}  // namespace

std::set<DataType> remove_types(PassContext& context, const Removal& removal) {
  if (!context.lowered) {
    context.wants_second_turn = !find_regions(*context.model.graph, removal.belongs).empty();
    return {};
  }
  std::set<DataType> removed = Remover(context, removal).run();
  drop_idle_casts(*context.model.graph, removal.rule);
  return removed;
}

}  // namespace onnxfit
