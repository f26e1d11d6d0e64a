#include "ops/support/constants.h"
#include "graph/key.h"

#include <algorithm>

namespace onnxfit::inference {
namespace {

bool is_read(const Operands& in, std::size_t index) {
  return in.has(index) && !definition_of(in.node.op).unread.has(index);
}

/// Whether its strides are in range. Those of an empty tensor need not be.
bool is_addressable(std::optional<Ints> dims) {
  if (!dims) return false;
  std::ranges::replace(*dims, 0, 1);
  return element_count(*dims).has_value();
}

TensorPtr copy_strings(const Operands& in, const Picks& picks, const Wanted& wanted) {
  std::vector<std::string> pool;
  for (const std::size_t source : picks.sources)
    std::ranges::copy(in.tensor(source).strings(), std::back_inserter(pool));
  std::vector<std::string> strings;
  strings.reserve(picks.positions.size());
  for (const std::int64_t position : picks.positions) strings.push_back(position < 0 ? "" : pool.at(position));
  return Tensor::of_strings(wanted.dims, std::move(strings));
}

TensorPtr copy_bytes(const Operands& in, const Picks& picks, const Wanted& wanted) {
  const std::size_t width = bit_width(wanted.type) / 8;
  if (width == 0) return nullptr;
  std::string several;
  if (picks.sources.size() > 1) {
    for (const std::size_t source : picks.sources) several += in.tensor(source).bytes();
  }
  const std::string_view pool = picks.sources.size() > 1 ? several : in.tensor(picks.sources[0]).bytes();
  std::string bytes(picks.positions.size() * width, '\0');
  for (std::size_t i = 0; i < picks.positions.size(); ++i) {
    if (picks.positions[i] >= 0) pool.copy(&bytes[i * width], width, picks.positions[i] * width);
  }
  return Tensor::of_bytes(wanted.type, wanted.dims, std::move(bytes));
}

}  // namespace

bool reads_constants(const Operands& in, std::int64_t most_elements) {
  for (std::size_t i = 0; i < in.count(); ++i) {
    if (is_read(in, i) && (!in[i].constant || in.tensor(i).size() > most_elements)) return false;
  }
  return true;
}

std::optional<Wanted> wanted_output(const Operands& in, const Results& out, std::size_t output,
                                    std::int64_t most_elements) {
  const Facts& facts = out[output];
  const std::optional<Ints> dims = facts.dims();
  if (facts.container != Container::Tensor || facts.type == DataType::Undefined || !is_addressable(dims) ||
      element_count(*dims) > most_elements) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < in.count(); ++i) {
    if (is_read(in, i) && !is_addressable(in[i].dims())) return std::nullopt;
  }
  return Wanted{facts.type, *dims, output};
}

bool can_wait(const Operands& in, const OpDefinition& definition, const Wanted& wanted) {
  if (!definition.always_folds || element_count(wanted.dims) <= kMostConstantElements || !is_plain(wanted.type))
    return false;
  bool from_weights = false;
  for (const Value* input : in.node.inputs()) {
    if (!input || !input->facts.constant || !is_plain(input->facts.type)) return false;
    // Wide integers are indices, whose exact range matters.
    const Tensor& tensor = *input->facts.constant;
    const bool is_weight =
        tensor.recipe() || is_float(tensor.type()) || (tensor.span() && bit_width(tensor.type()) < 32);
    from_weights = from_weights || (is_weight && tensor.size() > kMostConstantElements);
  }
  return from_weights && definition.always_folds(in, wanted);
}

TensorPtr defer_output(const Operands& in, const OpDefinition& definition, const Wanted& wanted) {
  const auto graph = std::make_shared<Graph>();
  Node& node = graph->add_node(in.node.op, in.node.opset);
  node.attributes = in.node.attributes;
  Key key;
  key.add_text(node.op.qualified());
  for (const Attribute& attribute : node.attributes) key.add_attribute(attribute);
  for (std::size_t i = 0; i < in.count(); ++i) {
    node.set_input(i, &graph->add_initializer(nullptr));
    node.input(i)->facts = in[i];
    key.add_tensor(in.tensor(i));
  }
  const auto compute = [graph, &node, &definition, wanted] {
    TensorPtr tensor = compute_output(Operands(node), definition, wanted);
    if (!tensor) throw std::logic_error(cat("a ", node.op, " of constants could not be folded after all"));
    return tensor;
  };
  const Range range = definition.range ? definition.range(in, wanted.type) : Range{};
  return Tensor::of_recipe(wanted.type, wanted.dims,
                           {key.bytes(), range.intersect(range_of_type(wanted.type)), compute});
}

TensorPtr compute_output(const Operands& in, const OpDefinition& definition, const Wanted& wanted) {
  if (!definition.compute && !definition.pick) return nullptr;
  const bool strings = wanted.type == DataType::String;
  if (element_count(wanted.dims) == 0) {
    return strings ? Tensor::of_strings(wanted.dims, {}) : Tensor::of_bytes(wanted.type, wanted.dims, "");
  }
  if (definition.compute) return definition.compute(in, wanted);
  const std::optional<Picks> picks = definition.pick(in, wanted);
  if (!picks || std::ranges::any_of(picks->sources, [&](std::size_t i) { return in[i].type != wanted.type; })) {
    return nullptr;
  }
  return strings ? copy_strings(in, *picks, wanted) : copy_bytes(in, *picks, wanted);
}

}  // namespace onnxfit::inference
