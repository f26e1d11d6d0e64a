#include "passes/bounded/walk.h"

#include <algorithm>

#include "analysis/selection.h"
#include "graph/queries.h"
#include "opset/respell.h"
#include "opset/schema.h"
#include "rewrite/clone.h"
#include "support/wording.h"

namespace onnxfit::bounded {
namespace {

constexpr std::size_t kMostNamedInputs = 5;

const Carry* carry_for(const Node& node) {
  static constexpr Carry kElementwise = elementwise;
  for (const auto family : {carry_source, carry_shaping, carry_slicing, carry_indexing, carry_computing}) {
    if (const Carry* found = family(node.op)) return found;
  }
  return is_elementwise(node) ? &kElementwise : nullptr;
}

/// Whether its results hold nothing but elements of its first input.
bool only_picks(const Match& node) {
  return node.is("Expand Flatten Gather GatherElements GatherND Reshape Slice Split Squeeze Tile Transpose Unsqueeze");
}

/// Of the three columns of NonMaxSuppression's result, those that a Gather or Slice picks. None for any other node.
std::optional<Ints> picked_columns(Builder& b, const Match& node, Tensors in) {
  const auto is_constant = [](const Padded& x) { return !x.data || x.data.is_constant(); };
  if (!node.is("Gather Slice") || !std::ranges::all_of(in.begin() + 1, in.end(), is_constant)) return std::nullopt;
  const Ints axes = node.is("Gather") ? Ints{node.integer("axis")} : in[3].data ? in[3].data.ints() : Ints{};
  if (axes != Ints{1} && axes != Ints{-1}) return std::nullopt;
  in[0] = b.constant(Tensor::of_ints(DataType::Int64, {1, 3}, {0, 1, 2}));
  return once_more(b, node, in, {})[0].data.ints();
}

/// Whether a node that only picks has left each row of `x` as and where it was.
bool keeps_listing(const Match& node, const Tensors& in, const Padded& result) {
  const Padded& x = in[0];
  if (!x.lists || !result.data || node.is("GatherElements GatherND") || in[1].is_bounded()) return false;
  const Ints axes = result.bounded_axes();
  if (axes.size() != 1 || result.at(axes[0]) != x.at(x.bounded_axes().at(0))) return false;
  return node.is("Transpose") || (x.lists.rank() == 1 && product(result.data.shape()) == result.data.dim(axes[0]));
}

/// `where(condition, yes, no)`, for two tensors whose sizes may differ.
Padded either(Builder& b, Padder& pad, Val condition, Padded yes, Padded no) {
  const int rank = yes.data.rank();
  if (no.data.rank() != rank) decline("its branches give results of different ranks");
  // An exporter's guard against an empty input only has to empty the other result.
  for (const bool first : {true, false}) {
    Padded other = first ? no : yes;
    if (rank != 1 || (first ? yes : no).data.dim(0) != 0) continue;
    other = pad.pack(other, 0);
    const Extent own = pad.extent(other, 0);
    other.set(0,
              pad.leading(first ? b.where(condition, 0, own.count()) : b.where(condition, own.count(), 0), own.size));
    return other;
  }
  yes = pad.numbered(yes);
  no = pad.numbered(no);
  std::vector<const Rows*> rows(rank);
  for (int axis = 0; axis < rank; ++axis) {
    rows[axis] = yes.at(axis);
    if (yes.at(axis) == no.at(axis) && (yes.at(axis) || yes.data.dim(axis) == no.data.dim(axis))) continue;
    yes = pad.pack(yes, axis);
    no = pad.pack(no, axis);
    const Extent one = pad.extent(yes, axis);
    const Extent other = pad.extent(no, axis);
    const Val size = b.max(one.size, other.size);
    rows[axis] = pad.leading(b.where(condition, one.count(), other.count()), size);
    yes.data = resize(b, yes.data, axis, size);
    no.data = resize(b, no.data, axis, size);
  }
  return {b.where(condition, yes.data, no.data), rows};
}

}  // namespace

bool is_source(const Node& node) {
  if (!node.output() && !node.is("Unique")) return false;
  return carry_source(node.op) || (!aten_operator(node).empty() && as_selection(*node.output()));
}

Walk::Walk(Patch& patch, Padder& pad, std::set<const Node*> starts)
    : patch_(patch), pad_(pad), b_(pad.builder()), starts_(std::move(starts)) {}

Padded Walk::find(Value* value) {
  const auto found = stand_ins_.find(value);
  return found == stand_ins_.end() ? b_.val(value) : found->second;
}

bool Walk::is_reached(const Node& node) const {
  if (starts_.contains(&node)) return true;
  bool has_start = false;
  for (const Graph* subgraph : node.subgraphs())
    for_each_node(*subgraph, [&](const Node& inner) { has_start = has_start || starts_.contains(&inner); });
  bool counts = false;
  bool has_data = false;
  for (const Value* value : reads(node)) {
    const auto found = stand_ins_.find(value);
    const bool counted = found != stand_ins_.end() && found->second.counted;
    if (found != stand_ins_.end() && found->second.is_bounded()) return true;
    if (counted && found->second.data.facts().from_data && std::ranges::count(size_operands(node), value) > 0)
      return true;
    counts = counts || counted;
    has_data = has_data || (!counted && value->facts.from_data);
  }
  // The arithmetic on counts is done anew as far as it may end in a size, so that its results are recognised.
  const Value* result = node.output();
  if (has_start || !counts || !result || node.opaque) return has_start;
  if (node.is("If")) return result->facts.sized_by_data;
  if (!node.op.domain().empty() || !is_inferred(node) || !node.subgraphs().empty()) return false;
  return result->feeds_shape || (!has_data && !is_float(result->facts.type));
}

bool Walk::visit(const Node& node) {
  if (!is_reached(node)) return false;
  try {
    carry(node);
  } catch (const Declined& declined) {
    decline(cat("at ", current_->op, " node ", quote(label(*current_)), " ", declined.reason));
  }
  return true;
}

void Walk::carry(const Node& node) {
  current_ = &node;
  pad_.stand_for(node);
  const Tensors results = compute(node);
  const bool counts = has_trait(node, kMeasures) ||
                      std::ranges::any_of(node.inputs(), [&](Value* input) { return find(input).counted; });
  for (std::size_t i = 0; i < node.outputs().size(); ++i) {
    if (!node.output(i)) continue;
    if (i >= results.size() || !results[i].data) decline(cat("it cannot compute output ", i));
    Padded& result = stand_ins_[node.output(i)] = results[i];
    result.counted = counts && !result.is_bounded() && !result.among;
    if (result.counted) result.data = pad_.untainted(result.data);
  }
}

Tensors Walk::compute(const Node& node) {
  if (node.opaque) decline("it does not know one of the node's attributes or inputs");
  if (is_broken_masked_where(node)) decline("it is given only the selected values, where it needs all");
  if (node.is("If")) return choose(node);
  if (!aten_operator(node).empty() && is_source(node)) {
    const Selection selection = as_selection(*node.output()).value();
    const Padded x = pad_.numbered(find(selection.data));
    return {select(b_, pad_, x, pad_.numbered(find(selection.mask)), selection.axis)};
  }
  if (!node.op.domain().empty() || !op_exists(node.op) || !node.subgraphs().empty())
    decline("it does not know how to keep padding out of that op");
  if (const auto fault = schema_violation(node)) decline(cat("the model is invalid: ", *fault));
  Node& copy = copy_into(patch_.graph, node);  // Nothing reads it, so it goes with the patch's other leftovers.
  if (const auto obstacle = respell(copy, newest_opset())) decline(*obstacle);
  Tensors in(std::max(copy.inputs().size(), kMostNamedInputs));
  for (std::size_t i = 0; i < copy.inputs().size(); ++i) {
    in[i] = find(copy.input(i));
    if (!in[i].data) continue;
    if (in[i].is_bounded() && !is_plain(in[i].data.type())) decline(cat("it cannot pad ", in[i].data.type()));
    if (in[i].is_bounded() && std::ranges::count(size_operands(copy), copy.input(i)) > 0)
      decline("the length of a list of sizes depends on the data");
    pad_.note_plain(in[i].data);
  }
  return compute_standard(Match(b_, copy, node), in);
}

Tensors Walk::compute_standard(const Match& node, Tensors in) {
  if (node.is("Identity") || (node.is("Cast") && node.integer("to") == static_cast<int>(in[0].data.type())))
    return {in[0]};
  const auto follows_data = [&](Value* size) { return size && find(size).data.facts().from_data; };
  const bool may_trap = unasked_ && (has_trait(node.op(), kGathers | kScatters) || node.is("Div Mod"));
  const bool is_ordinary = !may_trap && !carry_source(node.op()) && std::ranges::none_of(in, &Padded::is_bounded) &&
                           std::ranges::none_of(size_operands(node.node()), follows_data);

  // Indices that count the padding stay so while they are only moved, or used as indices.
  if (in[0].in_last_column) {
    if (const std::optional<Ints> columns = picked_columns(b_, node, in)) {
      const auto boxes = std::ranges::count(*columns, 2);
      if (boxes == 0) in[0].among = nullptr;
      in[0].in_last_column = boxes != 0 && boxes != std::ssize(*columns);
    }
  }
  const bool picks = only_picks(node) && !is_ordinary;
  for (std::size_t i = 0; i < in.size(); ++i) {
    const bool indexes = i == 1 && has_trait(node.op(), kGathers | kScatters) && !is_ordinary;
    const bool stays = i == 0 ? picks || has_trait(node.op(), kMeasures) : indexes;
    if (!stays || in[i].in_last_column) in[i] = pad_.numbered(in[i]);
  }
  if (is_ordinary) return once_more(b_, node, in, {});

  const Carry* carry = carry_for(node.node());
  if (!carry) decline("it does not know how to keep padding out of that op");
  Tensors results = (*carry)(b_, pad_, node, in);
  for (Padded& result : results) {
    if (picks) result.among = in[0].among;
    if (!carry_source(node.op())) result.lists = picks && keeps_listing(node, in, result) ? in[0].lists : Val();
  }
  return results;
}

Tensors Walk::run(const Graph& branch) {
  for (const Value* initializer : branch.initializers())
    stand_ins_[initializer] = b_.constant(initializer->facts.constant);
  for (const Node& node : branch.nodes()) {
    if (!is_unused(node)) carry(node);
  }
  Tensors results;
  for (Value* output : branch.outputs()) results.push_back(find(output));
  return results;
}

/// Runs both branches, and chooses between their results.
Tensors Walk::choose(const Node& node) {
  const Padded given = find(node.input(0));
  if (const Graph* taken = branch_taken(node, given.data.facts())) return run(*taken);
  if (schema_violation(node) || given.is_bounded())
    decline("its condition or its branches are not as an If needs them");
  if (!given.data.facts().from_data)
    decline("the sizes of the inputs decide which branch can run; `--shape` fixes them");
  const bool outer = std::exchange(unasked_, true);
  Tensors results = run(**node.get<GraphPtr>("then_branch"));
  const Tensors others = run(**node.get<GraphPtr>("else_branch"));
  unasked_ = outer;
  current_ = &node;
  pad_.stand_for(node);
  if (results.size() != others.size()) decline("its branches differ in their number of results");
  const Val condition = b_.reshape(given.data, {});
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = either(b_, pad_, condition, results[i], others[i]);
  return results;
}

}  // namespace onnxfit::bounded
