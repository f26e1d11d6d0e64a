#include "rewrite/situation.h"

#include <algorithm>

#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostBytesCompared = 1024;

class Key {
 public:
  void add(const Tensor& tensor) {
    if (tensor.byte_size() <= kMostBytesCompared) text += cat("=", tensor.bytes());
  }

  void add(const Value* value) {
    text += '|';
    if (!value) return;
    const Facts& facts = value->facts;
    text += cat(static_cast<int>(facts.container), ",", static_cast<int>(facts.type), ",", facts.range.min, ",",
                facts.range.max);
    for (const bool flag : {value->is_stored(), facts.from_data, value->feeds_shape, value->is_graph_output(),
                            value->uses().empty(), value->kind() == Value::Kind::Input}) {
      text += flag ? 'y' : 'n';
    }
    add(facts.shape);
    add(facts.elements);
    if (facts.constant) add(*facts.constant);
    if (value->producer()) text += value->producer()->op;
  }

  std::string text;

 private:
  /// Dynamic sizes are numbered as they appear: what matters is which of them are equal.
  void add(const std::optional<Shape>& dims) {
    text += dims ? '[' : '-';
    for (const Dim& dim : dims.value_or(Shape{})) {
      if (dim.is_static()) {
        text += cat(*dim.value(), ",");
        continue;
      }
      const auto number = std::ranges::find(dynamic_, dim) - dynamic_.begin();
      if (number == std::ssize(dynamic_)) dynamic_.push_back(dim);
      text += cat("d", number, ",");
    }
  }

  std::vector<Dim> dynamic_;
};

bool has_history(const Value* value) {
  if (!value || !value->producer() || value->facts.constant) return false;
  return value->facts.type == DataType::Bool || value->facts.container != Container::Tensor ||
         (!value->facts.from_data && !is_integer(value->facts.type));
}

}  // namespace

std::string situation_of(const Node& node) {
  if (!node.subgraphs().empty() || std::ranges::any_of(node.inputs(), has_history)) return "";
  Key key;
  key.text = cat(node.domain, ":", node.op, ":", node.opset, node.made_by.empty() ? "u" : "m");
  for (const Attribute& attribute : node.attributes) {
    key.text += cat(" ", attribute.name, "=", attribute);
    if (const auto* tensor = attribute.as<TensorPtr>()) key.add(**tensor);
  }
  for (const Value* value : node.inputs()) key.add(value);
  key.text += '>';
  for (const Value* value : node.outputs()) key.add(value);
  return key.text;
}

}  // namespace onnxfit
