#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "opset/signature.h"

namespace onnxfit {

/// Why a node cannot cross from one version of its op to the next.
class Unspellable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A draft of a node's attributes and inputs, on its way through the versions of its op. The node itself changes only
/// in `commit`. Whatever cannot be done or known throws Unspellable.
class Spelling {
 public:
  using Step = void (*)(Spelling&);

  /// The node must have the form that its version asks for.
  explicit Spelling(const Node& node);

  /// Crosses to a neighbouring version. After `step`, what `to` lacks is dropped if it is a default or omitted.
  void cross(const Signature& from, const Signature& to, Step step);
  /// `node` is the one that the draft was made of.
  void commit(Node& node, int opset);
  /// Whether the draft differs from the node only by attributes that its version lacks, or has as defaults.
  bool only_drops() const;

  const Node& node() const { return node_; }
  bool rising() const { return to_->version > from_->version; }
  /// `limit` continues "before opset 13 " on the way down, and "from opset 13 " on the way up.
  [[noreturn]] void refuse(std::string_view limit) const;
  void require(bool holds, std::string_view limit) const;

  bool has(std::string_view name) const { return written(name) != nullptr; }
  /// The attribute, or its default in the version being left, or null.
  template <typename Kind>
  const Kind* get(std::string_view name) const {
    const Attribute* found = effective(name);
    return found ? found->as<Kind>() : nullptr;
  }
  /// These three give 0 or something empty where `get` gives null.
  std::int64_t integer(std::string_view name) const;
  std::string text(std::string_view name) const;
  Ints list(std::string_view name) const;
  void set(Attribute attribute);
  void unset(std::string_view name);
  /// Like `set`, but leaves the attribute out if the version being entered has this value as its default.
  void set_unless_default(Attribute attribute);

  std::size_t input_count() const { return inputs_.size(); }
  /// Null if it is omitted.
  const Facts* input(std::size_t index) const;
  /// A null tensor omits it.
  void set_input(std::size_t index, TensorPtr tensor);
  void omit_input(std::size_t index) { set_input(index, nullptr); }
  void swap_inputs(std::size_t first, std::size_t second);

  /// The input's type, which is a plain one.
  DataType type(std::size_t index = 0) const;
  const Shape& shape(std::size_t index = 0) const;
  int rank(std::size_t index = 0) const { return static_cast<int>(shape(index).size()); }
  /// The input's elements, which are of a plain type. An input that is known to be empty counts as constant.
  TensorPtr constant(std::size_t index) const;
  TensorPtr constant_or_null(std::size_t index) const;
  /// A constant input that has one element.
  TensorPtr single(std::size_t index) const;
  /// The elements of an integer input, as numbers or as symbols.
  std::optional<std::vector<Dim>> elements(std::size_t index) const;
  /// `axis` counted from the front.
  std::int64_t resolve(std::int64_t axis, int rank) const;

  std::size_t output_count() const { return output_count_; }
  /// Drops the outputs from `count` on. If one of them is read, it changes nothing and returns false.
  bool drop_outputs(std::size_t count);

 private:
  /// One of the node's inputs, or a constant that will become one, or neither.
  struct Operand {
    Value* value = nullptr;
    std::shared_ptr<const Facts> made;
  };

  const Attribute* written(std::string_view name) const;
  const Attribute* effective(std::string_view name) const;
  std::string input_name(std::size_t index) const;
  void conform_attributes();
  void conform_inputs();
  void conform_outputs();

  const Node& node_;
  const Signature* from_ = nullptr;
  const Signature* to_ = nullptr;
  Attributes attributes_;
  std::vector<Operand> inputs_;
  std::size_t output_count_;
};

/// Whether the value is known to have exactly this many elements.
bool has_size(const Facts& facts, std::int64_t count);

}  // namespace onnxfit
