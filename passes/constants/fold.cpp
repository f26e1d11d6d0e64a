#include <algorithm>

#include "analysis/analyse.h"
#include "rewrite/builder.h"
#include "rewrite/patch.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
// What folding may add to the file: this much, or a multiple of the constants that it starts from.
constexpr std::int64_t kMostBytes = 64 * kMiB;
constexpr std::int64_t kMostGrowth = 4;
constexpr int kMostSteps = 32;

/// Computes constants that are too large for analysis to have done so unasked.
class Folder {
 public:
  explicit Folder(Builder& b) : b_(b) {}

  /// The node's outputs, or nothing.
  Vals outputs(const Node& node) {
    Vals known;
    for (const Value* output : node.outputs()) {
      if (output && output->facts.constant) known.push_back(b_.constant(output->facts.constant));
    }
    if (known.size() == node.outputs().size()) return known;
    if (++steps_ > kMostSteps) return {};

    Graph scratch;
    Node& copy = copy_into(scratch, node);
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      if (!node.input(i)) continue;
      const Val input = value(b_.val(node.input(i)));
      if (!input.is_constant()) return {};
      copy.set_input(i, input.value());
      bytes += input.tensor().byte_size();
    }
    Vals computed;
    for (const TensorPtr& tensor :
         evaluate(copy, std::max(kMostBytes, kMostGrowth * bytes)).value_or(std::vector<TensorPtr>{})) {
      computed.push_back(tensor ? b_.constant(tensor) : Val());
      if (tensor && tensor->byte_size() > bytes + kMiB) {
        b_.warn("large-constant",
                cat("Folding a ", node.op, " adds ", (tensor->byte_size() - bytes) / kMiB, " MiB to the file."));
      }
    }
    return computed;
  }

  /// `x` as a constant, or else as it is.
  Val value(Val x) {
    const Node* node = x ? x.value()->producer() : nullptr;
    if (!node || x.is_constant() || x.facts().from_data || !x.facts().dims()) return x;
    const Vals all = outputs(*node);
    return all.empty() ? x : all[std::ranges::find(node->outputs(), x.value()) - node->outputs().begin()];
  }

 private:
  Builder& b_;
  int steps_ = 0;
};

Replacement fold(Builder& b, const Match& node) {
  Vals outputs = Folder(b).outputs(node.node());
  // A constant that the target cannot hold is mended where it is read. Folding our own mending would undo it.
  const bool storable = std::ranges::all_of(outputs, [&](Val output) { return !output || b.stores(output.type()); });
  return storable || node.node().made_by.empty() ? outputs : Vals{};
}

Replacement store_constants(Builder& b, const Match& node) {
  Folder folder(b);
  Vals inputs = node.inputs();
  bool any = false;
  for (Val& input : inputs) {
    if (!input || input.value()->is_stored() || input.produced_by("DequantizeLinear")) continue;
    const Val constant = folder.value(input);
    if (!constant.is_constant() || !b.stores(constant.type())) continue;
    input = constant;
    any = true;
  }
  return any ? b.again(node, inputs) : Vals{};
}

Replacement computed_bool(Builder& b, const Match& node) {
  if (b.stores(DataType::Bool)) return {};
  Vals inputs = node.inputs();
  bool any = false;
  for (Val& input : inputs) {
    if (!input.is_constant() || input.type() != DataType::Bool || !input.value()->is_stored()) continue;
    const DataType type = b.choose<DataType>({DataType::Int32, DataType::Float});
    if (b.computes_in(type) != type) return {};
    input = b.unfolded("Greater", {b.cast(input, type), b.scalar(0, type)});
    any = true;
  }
  // A copy of it would be folded back into a constant.
  if (any && node.op() == "Identity") return inputs[0];
  return any ? b.again(node, inputs) : Vals{};
}

}  // namespace

extern const Rule kFold = {
    .name = "fold",
    .ops = "*",
    .any_form = true,
    .summary = "Replaces a node whose result never varies by that result.",
    .details = R"(
The result follows from constants and static sizes, so `--shape` lets most shape arithmetic fold. It may add at most
64 MiB to the file, or four times the constants that it is computed from; more than 1 MiB gets a warning.
)",
    .rewrite = fold,
};

extern const Rule kStoreConstants = {
    .name = "store-constants",
    .ops = "*",
    .any_form = true,
    .summary = "Turns a node's computed constants into initializers.",
    .details = R"(
For backends that want Pad's pads, TopK's K or a Conv's weights as an initializer, and fold nothing themselves.

    Pad(x, Concat([0, 1], [0, 1]))  ->  Pad(x, [0, 1, 0, 1])
)",
    .rewrite = store_constants,
};

extern const Rule kComputedBool = {
    .name = "computed-bool",
    .ops = "*",
    .summary = "Computes a bool constant from numbers, where it cannot be an initializer.",
    .details = R"(
    Where([true, false], x, y)  ->  Where([1, 0] > 0, x, y)
)",
    .rewrite = computed_bool,
};

}  // namespace onnxfit
