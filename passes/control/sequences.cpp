// Sequences and optionals are taken apart where they are read. Whatever built them then has no reader, and goes.
#include "passes/control/unroll.h"

#include <algorithm>
#include <ranges>

namespace onnxfit {
namespace {

constexpr std::int64_t kMostItems = 1024;

/// A SplitToSequence, whose pieces can be cut out one at a time.
class Pieces {
 public:
  Pieces(Builder& b, const Node& node) : b_(b), node_(b, node), x_(node_.input(0)), axis_(node_.integer("axis")) {
    if (!node_.input(1)) return;
    split_ = b.cast(node_.input(1), DataType::Int64);
    if (node_.integer("keepdims") != 0) return;
    // The standard ignores `keepdims` beside `split`. PyTorch's `unbind` relies on ONNX Runtime, which does not.
    if (!split_.is(1) || split_.rank() != 0)
      decline("it has both `split` and keepdims=0, which runtimes read differently");
    b.assume("unbind", "SplitToSequence honours keepdims=0 beside a `split` of 1, as it does on ONNX Runtime");
  }

  Val count() const {
    if (!split_) return b_.dim(x_, axis_);
    return split_.rank() == 1 ? b_.dim(split_, 0) : (b_.dim(x_, axis_) + (split_ - 1)) / split_;
  }

  Val at(Val position) const {
    position = b_.cast(b_.reshape(position, {}), DataType::Int64);
    if (node_.integer("keepdims") == 0) return b_.gather(x_, position, axis_);
    position = b_.wrap(position, count());
    if (!split_ || split_.rank() == 0) {
      const Val length = split_ ? split_ : b_.scalar(1, DataType::Int64);
      return b_.slice(x_, axis_, position * length, (position + 1) * length);
    }
    const Val end = b_.gather(b_.op("CumSum", {split_, b_.scalar(0, DataType::Int64)}), position, 0);
    return b_.slice(x_, axis_, end - b_.gather(split_, position, 0), end);
  }

 private:
  Builder& b_;
  Match node_;
  Val x_;
  std::int64_t axis_;
  Val split_;
};

/// Where a position points among `size` places.
std::ptrdiff_t place_of(Val position, std::ptrdiff_t size, std::ptrdiff_t last) {
  const auto given = static_cast<std::ptrdiff_t>(position.number("its position"));
  const std::ptrdiff_t place = given < 0 ? given + size : given;
  if (place < 0 || place > last) decline("its position is out of range");
  return place;
}

void edit(Vals& items, const Match& node) {
  const std::ptrdiff_t size = std::ssize(items);
  if (node.op() == "SequenceInsert") {
    items.insert(items.begin() + (node.input(2) ? place_of(node.input(2), size, size) : size), node.input(1));
  } else if (node.op() == "SequenceErase") {
    if (items.empty()) decline("it erases from an empty sequence");
    items.erase(items.begin() + (node.input(1) ? place_of(node.input(1), size, size - 1) : size - 1));
  }
}

Vals first_items(Builder& b, const Node* source) {
  if (source && source->is("SequenceEmpty")) return {};
  if (source && source->is("SequenceConstruct")) return Match(b, *source).inputs();
  if (!source || !source->is("SplitToSequence")) decline("the tensors in its sequence are not known one by one");
  const Pieces pieces(b, *source);
  const double count = pieces.count().number("the length of its sequence");
  if (count > kMostItems) decline(cat("its sequence holds ", count, " tensors"));
  Vals items;
  for (const std::int64_t i : axes_from(0, static_cast<std::int64_t>(count)))
    items.push_back(pieces.at(b.scalar(i, DataType::Int64)));
  return items;
}

Vals items_of(Builder& b, Val sequence) {
  std::vector<const Node*> edits;
  const Node* source = sequence.value()->producer();
  for (; source; source = sequence.value()->producer()) {
    if (source->is("Loop")) {
      sequence = unroll_loop(
          b, Match(b, *source))[std::ranges::find(source->outputs(), sequence.value()) - source->outputs().begin()];
      continue;
    }
    if (!source->input(0) || !(source->is("SequenceInsert SequenceErase Identity"))) break;
    edits.push_back(source);
    sequence = b.val(source->input(0));
  }
  Vals items = first_items(b, source);
  for (const Node* step : std::views::reverse(edits)) edit(items, Match(b, *step));
  return items;
}

Replacement read_sequence(Builder& b, const Match& node) {
  const Node* split = node.input(0).produced_by("SplitToSequence");
  if (split && node.op() == "SequenceAt") return Pieces(b, *split).at(node.input(1));
  if (split && node.op() == "SequenceLength") return Pieces(b, *split).count();

  const Vals items = items_of(b, node.input(0));
  if (node.op() == "SequenceLength") return b.scalar(items.size(), DataType::Int64);
  if (node.op() == "SequenceAt") return items[place_of(node.input(1), std::ssize(items), std::ssize(items) - 1)];
  if (node.integer("new_axis") != 0 || items.empty()) return stack(b, items, node.integer("axis"));
  return b.concat(items, node.integer("axis"));
}

Replacement read_optional(Builder& b, const Match& node) {
  Val element = node.input(0);
  const auto is_present = [](const Facts& facts) {
    return facts.type != DataType::Undefined &&
           (facts.container == Container::Tensor || facts.container == Container::Sequence);
  };
  if (element && !is_present(element.facts())) {
    const Node* maker = element.value()->producer();
    if (!maker || !maker->is("Optional")) decline("whether its input is there is not known before the model runs");
    element = b.val(maker->input(0));
  }
  return node.op() == "OptionalHasElement" ? b.scalar(bool(element), DataType::Bool) : element;
}

}  // namespace

extern const Rule kReadSequence = {
    .name = "read-sequence",
    .ops = "ConcatFromSequence SequenceAt SequenceLength",
    .fidelity = Fidelity::Conditional,
    .simplifies = true,
    .summary = "Reads the tensors of a sequence from where they were made, so that no sequence is needed.",
    .details = R"(
    SequenceAt(SplitToSequence(x, n), 2)            ->  Slice(x, 2 * n, 3 * n)
    ConcatFromSequence(SequenceConstruct(a, b, c))  ->  Concat(a, b, c)

It follows insertions, erasures and Loops that can be unrolled. It is exact, apart from one form: the standard ignores
`keepdims` beside `split`, and ONNX Runtime does not. The rule then assumes what PyTorch's `unbind` means.
)",
    .rewrite = read_sequence,
};

extern const Rule kReadOptional = {
    .name = "read-optional",
    .ops = "OptionalGetElement OptionalHasElement",
    .summary = "Settles an optional whose presence is known.",
    .details = R"(
    OptionalGetElement(Optional(x))  ->  x
    OptionalHasElement(Optional())   ->  false
)",
    .rewrite = read_optional,
};

}  // namespace onnxfit
