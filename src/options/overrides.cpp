#include "options/overrides.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "analysis/analyse.h"
#include "onnxfit/error.h"
#include "opset/schema.h"
#include "options/fixed_inputs.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

using Bindings = std::map<std::string, std::int64_t>;

constexpr std::size_t kMostNamesListed = 8;

template <typename Parse>
auto parse_all(const std::vector<std::string>& arguments, const Parse& parse) {
  decltype(parse("")) all;
  for (const std::string& argument : arguments) std::ranges::move(parse(argument), std::back_inserter(all));
  return all;
}

void for_each_computed(const Graph& graph, const std::function<void(Value&)>& visit) {
  for_each_node(graph, [&](const Node& node) {
    for (Value* output : node.outputs()) {
      if (output) visit(*output);
    }
  });
}

Declaration declaration_of(const Value& value) {
  return value.declared ? *value.declared : Declaration{value.facts.container, value.facts.type, value.facts.shape};
}

void declare_shape(Value& value, Shape shape) {
  auto declared = std::make_shared<Declaration>(declaration_of(value));
  declared->shape = std::move(shape);
  value.declared = std::move(declared);
}

void bind(Bindings& bindings, const std::string& name, std::int64_t size) {
  const std::int64_t bound = bindings.try_emplace(name, size).first->second;
  if (bound != size) throw InputError(cat("the size ", quote(name), " cannot be both ", bound, " and ", size));
}

Shape substituted(Shape shape, const Bindings& bindings) {
  for (Dim& dim : shape) {
    if (const auto found = bindings.find(dim.name()); found != bindings.end()) dim = found->second;
  }
  return shape;
}

/// `seen` gets the numbers that named sizes are given.
void apply_shape(const NamedShape& given, Value& input, std::map<std::string, std::set<std::int64_t>>& seen) {
  Shape shape = input.facts.shape.value_or(given.shape);
  const auto contradiction = [&](std::string_view what) {
    return InputError(cat("--shape ", given, " contradicts the model's input ", *input.facts.shape, " in ", what));
  };
  if (shape.size() != given.shape.size()) throw contradiction("its number of sizes");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<std::int64_t> size = given.shape[axis].value();
    if (!size) continue;
    if (shape[axis].is_static() && shape[axis] != *size) throw contradiction(cat("axis ", axis, ", which is fixed"));
    if (const std::string name = shape[axis].name(); !name.empty() && !is_placeholder(name)) seen[name].insert(*size);
    shape[axis] = *size;
  }
  input.facts.shape = std::move(shape);
}

std::optional<Note> read_as_newest_opset(Model& model) {
  const int written = model.opset();
  if (written <= newest_opset()) return std::nullopt;
  for (OpsetImport& import : model.imports) {
    if (import.is_standard()) import.version = newest_opset();
  }
  for_each_node(*model.graph, [](Node& node) {
    if (node.op.domain().empty()) node.opset = newest_opset();
  });
  return Note{"known-opset", cat("The model's ops mean in opset ", written, " what they mean in opset ", newest_opset(),
                                 ", the newest that onnxfit knows.")};
}

template <typename Named>
void report_unknown(const std::vector<Named>& given, const std::vector<std::string>& known, std::string_view option,
                    std::string_view noun, std::vector<std::string>& complaints) {
  for (const Named& named : given) {
    if (std::ranges::find(known, named.name) != known.end()) continue;
    std::string hint = did_you_mean(named.name, known);
    if (hint.empty()) hint = cat("it has ", known.empty() ? "none" : first_few(known, kMostNamesListed));
    complaints.push_back(cat(option, ": the model has no ", noun, " ", quote(named.name), "; ", hint));
  }
}

}  // namespace

Overrides::Overrides(const Options& options)
    : shapes_(parse_all(options.shapes, parse_shapes)),
      sizes_(parse_all(options.dims, parse_sizes)),
      tensors_(parse_all(options.tensors, parse_tensors)),
      assume_known_opset_(options.assume_known_opset),
      starts_inside_(!options.inputs.empty()) {
  for (const std::string& text : options.values) {
    const NamedValue value = parse_value(text);
    const auto first = std::ranges::find(values_, value.name, &NamedValue::name);
    if (first == values_.end()) {
      values_.push_back(value);
    } else if (first->spelling != value.spelling) {
      throw InputError(cat("--value: ", quote(value.name), " cannot be both ", quote(first->spelling), " and ",
                           quote(value.spelling)));
    }
  }
  for (const NamedTensor& tensor : tensors_) {
    const NamedTensor& first = *std::ranges::find(tensors_, tensor.name, &NamedTensor::name);
    if (first.type == tensor.type && to_text(first.shape) == to_text(tensor.shape)) continue;
    throw InputError(cat("--tensor: ", quote(tensor.name), " cannot be both ", first.type, first.shape, " and ",
                         tensor.type, tensor.shape));
  }
}

std::vector<std::string> Overrides::unknown_names(const Model& model) const {
  std::vector<std::string> inputs;
  std::set<std::string> sizes;
  for (const Value* input : fed_inputs(*model.graph)) {
    inputs.push_back(input->name);
    for (const Dim& dim : input->facts.shape.value_or(Shape{})) sizes.insert(dim.name());
  }
  sizes.erase("");
  // --inputs makes inputs of computed tensors, after they have been declared.
  std::vector<std::string> computed = starts_inside_ ? inputs : std::vector<std::string>();
  if (!tensors_.empty()) for_each_computed(*model.graph, [&](const Value& value) { computed.push_back(value.name); });

  std::vector<std::string> complaints;
  report_unknown(shapes_, inputs, "--shape", "input", complaints);
  report_unknown(sizes_, {sizes.begin(), sizes.end()}, "--dim", "input size named", complaints);
  report_unknown(values_, inputs, "--value", "input", complaints);
  report_unknown(tensors_, computed, "--tensor", "computed tensor", complaints);
  return complaints;
}

void Overrides::drop_unknown_names(const Model& model, Options& options) const {
  if (unknown_names(model).empty()) return;
  const auto keep_known = [&](std::vector<std::string> Options::* field, const auto& items) {
    (options.*field).clear();
    for (const auto& item : items) {
      Options alone{.inputs = options.inputs};
      alone.*field = {to_text(item)};
      if (Overrides(alone).unknown_names(model).empty()) (options.*field).push_back(to_text(item));
    }
  };
  keep_known(&Options::shapes, shapes_);
  keep_known(&Options::dims, sizes_);
  keep_known(&Options::values, values_);
  keep_known(&Options::tensors, tensors_);
}

void Overrides::declare(Model& model) const {
  if (tensors_.empty()) return;
  for_each_computed(*model.graph, [&](Value& value) {
    const auto given = std::ranges::find(tensors_, value.name, &NamedTensor::name);
    if (given == tensors_.end()) return;
    value.declared = std::make_shared<Declaration>(
        Declaration{Container::Tensor, given->type, given->shape, declaration_of(value).extra, true});
  });
}

std::vector<Note> Overrides::fix_inputs(Model& model) const {
  std::vector<Note> changes = fix_sizes(model, shapes_, sizes_);
  if (values_.empty()) return changes;
  std::vector<std::pair<Value*, TensorPtr>> fixed;
  std::vector<NamedShape> shapes;
  for (Value* input : fed_inputs(*model.graph)) {
    const auto value = std::ranges::find(values_, input->name, &NamedValue::name);
    if (value == values_.end()) continue;
    const Ints& dims = fixed.emplace_back(input, tensor_for(*value, input->facts)).second->dims();
    shapes.push_back({input->name, {dims.begin(), dims.end()}});
  }
  std::ranges::move(fix_sizes(model, shapes, {}), std::back_inserter(changes));
  for (const auto& [input, tensor] : fixed) {
    input->facts = Facts::of(tensor);
    std::erase_if(changes, [&](const Note& change) { return change.tensor == input->name; });
    const std::string& spelling = std::ranges::find(values_, input->name, &NamedValue::name)->spelling;
    changes.push_back({"fixed-value",
                       cat("Input ", quote(input->name), " is gone: it is fixed at ", quote(spelling), "."),
                       input->name});
  }
  return changes;
}

void Overrides::pin_values(Model& model) const {
  if (values_.empty()) return;
  fix_inputs(model);
  analyse(model);
}

Edits Overrides::edit(Model& model) const {
  Edits edits{fix_inputs(model)};
  if (const std::optional<Note> assumption = assume_known_opset_ ? read_as_newest_opset(model) : std::nullopt) {
    edits.assumptions.push_back(*assumption);
  }
  if (std::ranges::count(edits.interface_changes, "fixed-value", &Note::code) > 0) fold_fixed_inputs(model);
  return edits;
}

std::vector<Note> fix_sizes(Model& model, const std::vector<NamedShape>& shapes, const std::vector<NamedSize>& sizes) {
  Bindings bindings;
  for (const NamedSize& given : sizes) bind(bindings, given.name, given.size);
  const std::vector<Value*> inputs = fed_inputs(*model.graph);
  std::vector<InternedShape> before;
  std::map<std::string, std::set<std::int64_t>> seen;
  for (Value* input : inputs) {
    before.push_back(input->facts.shape);
    for (const NamedShape& given : shapes) {
      if (given.name == input->name) apply_shape(given, *input, seen);
    }
  }
  // Sizes of one name may well differ, as the lengths of queries and keys do. The name then fixes no others.
  for (const auto& [name, numbers] : seen) {
    if (numbers.size() > 1 && !bindings.contains(name)) continue;
    for (const std::int64_t number : numbers) bind(bindings, name, number);
  }

  std::vector<Note> changes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    InternedShape& shape = inputs[i]->facts.shape;
    if (shape) shape = substituted(*shape, bindings);
    if (shape == before[i]) continue;
    declare_shape(*inputs[i], *shape);
    changes.push_back({"fixed-shape",
                       cat("Input ", quote(inputs[i]->name), " has the sizes ", *shape, " in place of ",
                           before[i] ? to_text(*before[i]) : "any", "."),
                       inputs[i]->name});
  }
  if (changes.empty()) return changes;

  const auto redeclare = [&](Value& value) {
    if (value.declared && value.declared->shape) declare_shape(value, substituted(*value.declared->shape, bindings));
  };
  for_each_computed(*model.graph, redeclare);
  for_each_node(*model.graph, [&](const Node& node) {
    for (const Graph* subgraph : node.subgraphs()) {
      for (Value* input : subgraph->inputs) redeclare(*input);
    }
  });
  return changes;
}

void declare_static_outputs(Model& model) {
  for (Value* output : model.graph->outputs()) {
    if (!output->facts.shape || !output->declared || !output->declared->shape) continue;
    const Shape& found = *output->facts.shape;
    Shape shape = *output->declared->shape;
    if (shape.size() != found.size()) continue;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (found[axis].is_static()) shape[axis] = found[axis];
    }
    declare_shape(*output, std::move(shape));
  }
}

}  // namespace onnxfit
