// libonnx's inference, one node at a time, for the ops that have no meaning of ours.
#include <onnx/defs/schema.h>
#include <onnx/defs/shape_inference.h>

#include <algorithm>
#include <map>

#include "io/proto.h"
#include "ops/registry.h"
#include "opset/schema.h"

namespace onnxfit::inference {
namespace {

/// libonnx gives up on an input without a type, so it is told this one.
constexpr DataType kStandIn = DataType::Float;

class Context final : public onnx::InferenceContext {
 public:
  Context(const Node& node, const onnx::OpSchema& schema) : node_(node), outputs_(node.outputs().size()) {
    for (const Attribute& attribute : node.attributes) attributes_.emplace(attribute.name, to_proto(attribute));
    // Some inference functions have other defaults than their schemas, such as that of STFT's `onesided`.
    for (const auto& [name, stated] : schema.attributes()) {
      if (stated.default_value.has_type()) attributes_.try_emplace(name, stated.default_value);
    }
    for (const Value* input : node.inputs()) inputs_.push_back(input ? type_of(input->facts) : onnx::TypeProto());
  }

  void read_output(std::size_t index, Facts& facts) const {
    const Facts given = from_proto(outputs_[index]);
    facts.container = given.container;
    facts.type = guessed_ && given.type == kStandIn ? DataType::Undefined : given.type;
    facts.shape = given.shape;
    facts.shape.replace_each([&](const Dim& size) {
      if (size.is_static()) return size;
      const auto found = symbols_.find(size.name());
      return found == symbols_.end() ? Dim::unknown() : found->second;
    });
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = attributes_.find(name);
    return found == attributes_.end() ? nullptr : &found->second;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.input(index) ? &inputs_[index] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    const Tensor* tensor = node_.input(index) ? node_.input(index)->facts.constant.get() : nullptr;
    if (!tensor || tensor->size() > kMostConstantElements) return nullptr;
    return &data_.try_emplace(index, to_proto(*tensor)).first->second;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string&) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t) const override { return nullptr; }

 private:
  onnx::TypeProto type_of(const Facts& facts) {
    Facts told{.container = facts.container, .type = facts.type, .shape = facts.shape};
    if (told.type == DataType::Undefined) {
      told = {.type = kStandIn, .shape = facts.shape};
      guessed_ = true;
    }
    told.shape.replace_each([&](const Dim& size) { return alias(size); });
    return to_proto(told);
  }

  /// libonnx carries a size along only if it is a number or a name.
  Dim alias(const Dim& size) {
    if (size.is_static()) return size;
    const auto known = std::ranges::find_if(symbols_, [&](const auto& symbol) { return symbol.second == size; });
    if (known != symbols_.end()) return Dim::named(known->first);
    return Dim::named(symbols_.emplace(cat("s", symbols_.size()), size).first->first);
  }

  const Node& node_;
  std::map<std::string, onnx::AttributeProto> attributes_;
  std::map<std::string, Dim> symbols_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TypeProto> outputs_;
  mutable std::map<std::size_t, onnx::TensorProto> data_;
  bool guessed_ = false;
};

/// libonnx divides by these.
void require_positive_steps(const Operands& in) {
  for (const std::string_view name : {"strides", "dilations", "kernel_shape"}) {
    const Ints values = in.integers(name, {});
    require(std::ranges::all_of(values, [](auto value) { return value > 0; }), "its ", name, " are ", values);
  }
  for (const std::string_view name : {"blocksize", "group", "q_num_heads", "kv_num_heads"}) {
    const std::int64_t value = in.integer(name, 1);
    require(value > 0 && value <= kLargestSize, "its ", name, " is ", value);
  }
}

/// libonnx often takes a size or a parameter that it does not know for a wrong one.
bool is_fully_known(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](const Value* input) {
    if (!input) return true;
    const Facts& facts = input->facts;
    const bool parameter = is_integer(facts.type) && facts.rank() <= 1;
    return facts.type != DataType::Undefined && facts.dims() && (!parameter || facts.constant);
  });
}

/// "[ShapeInferenceError] Why" without the tag.
std::string reason_of(const std::exception& error) {
  const std::string_view text = error.what();
  const std::size_t tag_end = text.starts_with('[') ? text.find("] ") : std::string_view::npos;
  return std::string(tag_end == std::string_view::npos ? text : text.substr(tag_end + 2));
}

}  // namespace

bool describe_by_standard(const Operands& in, Results& out) {
  const Node& node = in.node;
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(to_text(node.op), node.opset, std::string(node.op.domain()));
  if (!schema || !schema->has_type_and_shape_inference_function() || !node.subgraphs().empty()) return false;
  if (form_violation(node)) return true;  // The inference functions trust the form, and crash on another.
  require_positive_steps(in);
  Context context(node, *schema);
  std::optional<std::string> failure;
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception& error) {
    failure = reason_of(error);
  }
  for (std::size_t i = 0; i < node.outputs().size(); ++i) {
    context.read_output(i, out[i]);
    if (failure) out[i].shape.reset();
  }
  if (failure && is_fully_known(node)) throw CannotRun(*failure);
  return true;
}

}  // namespace onnxfit::inference
