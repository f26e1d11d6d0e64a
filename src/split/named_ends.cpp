#include "split/named_ends.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/analyse.h"
#include "graph/queries.h"
#include "onnxfit/error.h"
#include "split/extract.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using ValueSet = std::unordered_set<const Value*>;

constexpr std::size_t kMostNamed = 8;

std::string quoted_names(const Values& values) {
  std::vector<std::string> names;
  for (const Value* value : values) names.push_back(quote(value->name));
  return first_few(names, kMostNamed);
}

/// What a name that no tensor of the main graph has may have been meant as.
std::string hint_for(const std::string& name, const Graph& graph, const ValueIndex& index) {
  std::string hint;
  for_each_node(graph, [&](const Node& node) {
    const auto is_named = [&](const Value* value) { return value && value->name == name; };
    if (std::ranges::any_of(node.outputs(), is_named)) {
      hint = cat("it is inside ", quote(graph_path(node).front()), ", and a cut cannot pass through a subgraph");
    } else if (hint.empty() && node.name == name && &node.graph() == &graph && node.output()) {
      hint = cat("that is a node, which gives ", quote(node.output()->name));
    }
  });
  if (!hint.empty()) return hint;
  std::vector<std::string> known;
  for (const auto& [each, value] : index) {
    if (!value->is_stored()) known.push_back(each);
  }
  hint = did_you_mean(name, known);
  return hint.empty() ? "a viewer such as Netron shows the names" : hint;
}

Values find_all(const std::vector<std::string>& lists, std::string_view option, const Graph& graph,
                const ValueIndex& index) {
  Values found;
  ValueSet seen;
  for (const std::string& list : lists) {
    // A tensor's own name may hold a comma.
    const std::vector<std::string> names = index.contains(list) ? std::vector{list} : split(list, ',');
    if (names.empty()) throw InputError(cat(option, ": no tensor is named"));
    for (const std::string& name : names) {
      const auto value = index.find(name);
      if (value == index.end()) {
        throw InputError(cat(option, ": the model has no tensor ", quote(name), "; ", hint_for(name, graph, index)));
      }
      if (seen.insert(value->second).second) found.push_back(value->second);
    }
  }
  return found;
}

/// The inputs, and all that is computed from any of them.
ValueSet following(const Graph& graph, const Values& inputs) {
  ValueSet found(inputs.begin(), inputs.end());
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(reads(node), [&](const Value* value) { return found.contains(value); })) continue;
    for (const Value* output : node.outputs()) {
      if (output && !is_foregone(*output)) found.insert(output);
    }
  }
  return found;
}

/// Drops the inputs that nothing needs. Returns what the part reads besides that follows from other inputs of the
/// model: of each such path, the last value before it joins the part.
Values settle_inputs(const Graph& graph, Ends& ends) {
  const ValueSet given(ends.inputs.begin(), ends.inputs.end());
  const ValueSet within = following(graph, ends.inputs);
  const std::vector<Value*> fed = fed_inputs(graph);
  const ValueSet variable = following(graph, {fed.begin(), fed.end()});
  ValueSet needed;
  Values missing;
  const auto need = [&](const Value* value) {
    if (needed.insert(value).second && variable.contains(value) && !within.contains(value)) missing.push_back(value);
  };
  std::ranges::for_each(ends.outputs, need);
  const auto is_computed = [&](const Value* value) {
    return needed.contains(value) && within.contains(value) && !given.contains(value);
  };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::any_of(node.outputs(), is_computed)) std::ranges::for_each(reads(node), need);
  }
  std::erase_if(ends.inputs, [&](const Value* input) { return !needed.contains(input); });
  std::ranges::reverse(missing);
  return missing;
}

/// ONNX wants a type for every input and output, and a rank for each that is a tensor.
void check_declared(const Value& end, std::string_view option) {
  if (!end.producer()) return;
  const Declaration& declared = *end.declared;
  if (declared.container == Container::Other && !declared.extra.empty()) return;  // Its type is in there.
  if (declared.type != DataType::Undefined && (declared.shape || declared.container != Container::Tensor)) return;
  if (end.facts.container == Container::Other) {
    throw InputError(cat(option, ": ", quote(end.name), " holds no tensors, and the model does not declare its type"));
  }
  throw InputError(cat(option, ": the ", declared.type == DataType::Undefined ? "type" : "rank", " of ",
                       quote(end.name), " is not known; say what it is with --tensor ",
                       shell_word(end.name + ":TYPE:SIZES")));
}

void check_input(const Value& input) {
  if (input.facts.constant) {
    throw InputError(cat("--inputs: ", quote(input.name), " is a constant, which the part keeps by itself"));
  }
  check_declared(input, "--inputs");
}

}  // namespace

Model part_between(Model model, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  analyse(model);
  const Graph& graph = *model.graph;
  const ValueIndex index = index_values(graph);
  Ends ends{find_all(inputs, "--inputs", graph, index), find_all(outputs, "--outputs", graph, index)};
  if (inputs.empty()) std::ranges::copy(fed_inputs(graph), std::back_inserter(ends.inputs));
  declare_ends({.inputs = ends.inputs});
  for (const Value* input : ends.inputs) check_input(*input);
  if (outputs.empty()) {
    ValueSet within = following(graph, ends.inputs);
    for (const Value* input : ends.inputs) within.erase(input);
    std::ranges::copy_if(graph.outputs(), std::back_inserter(ends.outputs),
                         [&](const Value* output) { return within.contains(output); });
    if (ends.outputs.empty()) {
      throw InputError(cat("--inputs: no output of the model is computed from ", quoted_names(ends.inputs),
                           "; say where the part ends with --outputs"));
    }
  }
  if (const Values missing = settle_inputs(graph, ends); !missing.empty()) {
    throw InputError(cat("--inputs: the part also needs ", quoted_names(missing), ", which the cut leaves behind; add ",
                         missing.size() == 1 ? "it" : "them", " to --inputs, or cut elsewhere"));
  }
  declare_ends(ends);
  for (const Value* output : ends.outputs) {
    if (!output->is_graph_output()) check_declared(*output, "--outputs");
  }
  return extract(model, ends);
}

}  // namespace onnxfit
