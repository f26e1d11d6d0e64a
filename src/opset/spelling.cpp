#include "opset/spelling.h"

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace onnxfit {

bool has_size(const Facts& facts, std::int64_t count) { return facts.shape && product(*facts.shape) == count; }

Spelling::Spelling(const Node& node) : node_(node), attributes_(node.attributes), output_count_(node.outputs().size()) {
  for (Value* value : node.inputs()) inputs_.push_back({.value = value});
}

void Spelling::cross(const Signature& from, const Signature& to, Step step) {
  from_ = &from;
  to_ = &to;
  // An omitted variadic output still counts: it is one of Split's parts.
  while (output_count_ > from.outputs.least && !node_.output(output_count_ - 1) &&
         from.outputs.at(output_count_ - 1)->arity == Formal::Arity::Optional) {
    --output_count_;
  }
  if (step) step(*this);
  conform_attributes();
  conform_inputs();
  conform_outputs();
}

void Spelling::conform_attributes() {
  std::erase_if(attributes_, [&](const Attribute& attribute) {
    const FormalAttribute* formal = from_->attribute(attribute.name);
    return formal && !to_->attribute(attribute.name) && formal->fallback == attribute;
  });
  for (const Attribute& attribute : attributes_) {
    const FormalAttribute* formal = from_->attribute(attribute.name);
    if (!formal || to_->attribute(attribute.name)) continue;
    if (formal->fallback) refuse(cat("its ", attribute.name, " can only be ", *formal->fallback));
    refuse(cat("it has no attribute '", attribute.name, "'"));
  }
  for (const FormalAttribute& formal : to_->attributes) {
    if (formal.required && !has(formal.name)) refuse(cat("it needs the attribute '", formal.name, "'"));
  }
}

void Spelling::conform_inputs() {
  const Formals& formals = to_->inputs;
  while (inputs_.size() > formals.least && !input(inputs_.size() - 1)) inputs_.pop_back();
  if (inputs_.size() > formals.most) refuse(cat("it has no input '", input_name(inputs_.size() - 1), "'"));
  for (std::size_t i = 0; i < formals.least; ++i) {
    const Formal& formal = *formals.at(i);
    if (!input(i) && formal.arity != Formal::Arity::Optional) refuse(cat("it needs the input '", formal.name, "'"));
  }
}

void Spelling::conform_outputs() {
  const Formals& formals = to_->outputs;
  if (!drop_outputs(formals.most)) refuse(cat("it has no output '", from_->outputs.at(formals.most)->name, "'"));
  if (output_count_ < formals.least) refuse(cat("it needs the output '", formals.at(output_count_)->name, "'"));
}

void Spelling::commit(Node& node, int opset) {
  std::vector<Value*> values;
  values.reserve(inputs_.size());
  for (const Operand& operand : inputs_) {
    values.push_back(operand.made ? &node.graph().add_initializer(operand.made->constant) : operand.value);
  }
  node.set_inputs(std::move(values));
  node.truncate_outputs(output_count_);
  node.attributes = std::move(attributes_);
  node.opset = opset;
}

bool Spelling::only_drops() const {
  for (std::size_t i = 0; i < std::max(inputs_.size(), node_.inputs().size()); ++i) {
    if (input(i) != (node_.input(i) ? &node_.input(i)->facts : nullptr)) return false;
  }
  const auto is_unchanged = [&](const Attribute& kept) { return std::ranges::count(node_.attributes, kept) > 0; };
  // An attribute that this version knows would still be read, so it must have the value that dropping it gives.
  const auto is_kept_or_idle = [&](const Attribute& own) {
    const FormalAttribute* formal = to_->attribute(own.name);
    return has(own.name) || !formal || formal->fallback == own;
  };
  return std::ranges::all_of(attributes_, is_unchanged) && std::ranges::all_of(node_.attributes, is_kept_or_idle);
}

void Spelling::refuse(std::string_view limit) const {
  throw Unspellable(cat(rising() ? "from" : "before", " opset ", std::max(from_->version, to_->version), " ", limit));
}

void Spelling::require(bool holds, std::string_view limit) const {
  if (!holds) refuse(limit);
}

const Attribute* Spelling::written(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  return found == attributes_.end() ? nullptr : &*found;
}

const Attribute* Spelling::effective(std::string_view name) const {
  if (const Attribute* own = written(name)) return own;
  const FormalAttribute* formal = from_->attribute(name);
  return formal && formal->fallback ? &*formal->fallback : nullptr;
}

std::int64_t Spelling::integer(std::string_view name) const {
  const auto* found = get<std::int64_t>(name);
  return found ? *found : 0;
}

std::string Spelling::text(std::string_view name) const {
  const auto* found = get<std::string>(name);
  return found ? *found : "";
}

Ints Spelling::list(std::string_view name) const {
  const auto* found = get<Ints>(name);
  return found ? *found : Ints();
}

void Spelling::set(Attribute attribute) {
  const auto found = std::ranges::find(attributes_, attribute.name, &Attribute::name);
  if (found == attributes_.end()) {
    attributes_.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

void Spelling::unset(std::string_view name) {
  std::erase_if(attributes_, [&](const Attribute& attribute) { return attribute.name == name; });
}

void Spelling::set_unless_default(Attribute attribute) {
  const FormalAttribute* formal = to_->attribute(attribute.name);
  if (formal && formal->fallback == attribute) {
    unset(attribute.name);
  } else {
    set(std::move(attribute));
  }
}

const Facts* Spelling::input(std::size_t index) const {
  if (index >= inputs_.size()) return nullptr;
  return inputs_[index].value ? &inputs_[index].value->facts : inputs_[index].made.get();
}

void Spelling::set_input(std::size_t index, TensorPtr tensor) {
  inputs_.resize(std::max(inputs_.size(), index + 1));
  inputs_[index] = {.made = tensor ? std::make_shared<Facts>(Facts::of(std::move(tensor))) : nullptr};
}

void Spelling::swap_inputs(std::size_t first, std::size_t second) {
  inputs_.resize(std::max({inputs_.size(), first + 1, second + 1}));
  std::swap(inputs_[first], inputs_[second]);
}

std::string Spelling::input_name(std::size_t index) const {
  const std::string& name = from_->inputs.at(index)->name;
  if (index == 0) return "input";
  return name.size() == 1 ? cat("input ", name) : name;
}

DataType Spelling::type(std::size_t index) const {
  const DataType type = input(index)->type;
  if (!is_plain(type)) refuse(cat("its ", input_name(index), " must be known to hold ordinary numbers"));
  return type;
}

const Shape& Spelling::shape(std::size_t index) const {
  const InternedShape& shape = input(index)->shape;
  if (!shape) refuse(cat("the rank of its ", input_name(index), " must be known"));
  return *shape;
}

TensorPtr Spelling::constant_or_null(std::size_t index) const {
  const Facts* facts = input(index);
  if (!facts || !is_plain(facts->type)) return nullptr;
  if (facts->constant) return facts->constant;
  const std::optional<Ints> dims = facts->dims();
  return dims && element_count(*dims) == 0 ? Tensor::of_ints(facts->type, *dims, {}) : nullptr;
}

TensorPtr Spelling::constant(std::size_t index) const {
  TensorPtr tensor = constant_or_null(index);
  if (!tensor) refuse(cat("its ", input_name(index), " must be constant"));
  return tensor;
}

TensorPtr Spelling::single(std::size_t index) const {
  TensorPtr tensor = constant(index);
  if (tensor->size() != 1) refuse(cat("its ", input_name(index), " must be a single number"));
  return tensor;
}

std::optional<std::vector<Dim>> Spelling::elements(std::size_t index) const {
  const TensorPtr tensor = constant_or_null(index);
  if (!tensor) return input(index)->elements;
  const Ints numbers = tensor->integers();
  return std::vector<Dim>(numbers.begin(), numbers.end());
}

std::int64_t Spelling::resolve(std::int64_t axis, int rank) const {
  if (axis < -rank || axis >= rank) throw Unspellable(cat("its axis ", axis, " is out of range for rank ", rank));
  return axis < 0 ? axis + rank : axis;
}

bool Spelling::drop_outputs(std::size_t count) {
  if (output_count_ <= count) return true;
  const auto read = [](const Value* value) { return value && !value->uses().empty(); };
  const std::vector<Value*>& outputs = node_.outputs();
  // A node of which nothing is read is not wired up yet, so any of its outputs may still be wanted.
  if (std::ranges::none_of(outputs, read) || std::any_of(outputs.begin() + count, outputs.end(), read)) return false;
  output_count_ = count;
  return true;
}

}  // namespace onnxfit
