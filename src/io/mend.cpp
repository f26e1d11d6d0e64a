#include "io/mend.h"

#include <algorithm>

#include "io/naming.h"
#include "support/hash_table.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// Visits each graph before those in it.
void for_each_graph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
  visit(graph);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) for_each_graph(*attribute.mutable_g(), visit);
    }
  }
}

/// Like `std::erase_if`, but it asks about the last item first.
template <typename Item>
void erase_from_end(google::protobuf::RepeatedPtrField<Item>& items, const auto& is_unwanted) {
  int first_kept = items.size();
  for (int i = items.size() - 1; i >= 0; --i) {
    if (!is_unwanted(items[i])) items.SwapElements(i, --first_kept);
  }
  items.DeleteSubrange(0, first_kept);
}

bool holds_tensor(const onnx::NodeProto& node) {
  return node.op_type() == "Constant" && node.domain().empty() && node.output_size() == 1 &&
         node.attribute_size() == 1 && node.attribute(0).has_t();
}

class Mender {
 public:
  Mender(onnx::GraphProto& main, const LocateTensor& locate) : locate_(locate) {
    for_each_graph(main, [&](const onnx::GraphProto& graph) {
      for (const onnx::NodeProto& node : graph.node()) read_.insert(node.input().begin(), node.input().end());
      for (const onnx::ValueInfoProto& output : graph.output()) read_.insert(output.name());
    });
    read_.erase("");
  }

  /// To ONNX Runtime, Constant nodes are initializers that follow the listed ones.
  void mend(onnx::GraphProto& graph) {
    last_.clear();
    erase_from_end(*graph.mutable_node(), [&](const onnx::NodeProto& node) {
      return holds_tensor(node) && is_needless(node.output(0), node.attribute(0).t());
    });
    erase_from_end(*graph.mutable_initializer(),
                   [&](const onnx::TensorProto& tensor) { return is_needless(tensor.name(), tensor); });
    HashSet<std::string> listed;
    erase_from_end(*graph.mutable_input(), [&](const onnx::ValueInfoProto& input) {
      const auto stored = last_.find(input.name());
      if (stored == last_.end()) return false;
      const bool repeated = !listed.insert(input.name()).second;
      if (repeated) flaw("repeated-initializer", "lists a stored tensor as an input more than once", input.name());
      return repeated || !stored->second;
    });
  }

  Mends mends;

 private:
  bool is_needless(const std::string& name, const onnx::TensorProto& proto) {
    TensorPtr tensor;
    try {
      if (!name.empty()) tensor = read_tensor(proto, locate_);
    } catch (const InputError&) {
      if (read_.contains(name)) return false;  // The reader will refuse it, and say why.
    }
    const auto [last, is_last] = last_.try_emplace(name, tensor);
    if (!tensor) flaw("broken-initializer", "stores a broken tensor that nothing reads", name);
    if (!tensor || is_last) return !tensor;
    flaw("repeated-initializer", "stores a tensor more than once", name);
    if (read_.contains(name) && *tensor != *last->second) {
      mends.guesses.push_back({"repeated-initializer",
                               cat("The file has different tensors under the name ", quote(name),
                                   ". The last is taken, as ONNX Runtime takes it."),
                               name});
    }
    return true;
  }

  /// The first tensor stands for all that have the flaw.
  void flaw(const std::string& code, std::string_view what, const std::string& name) {
    if (std::ranges::count(mends.flaws, code, &Note::code) > 0) return;
    mends.flaws.push_back({code, cat("The file ", what, ", ", quote(name), ", which ONNX forbids.")});
  }

  const LocateTensor& locate_;
  HashSet<std::string> read_;
  HashMap<std::string, TensorPtr> last_;  // Of each name in the current graph. Null if it is broken.
};

}  // namespace

Mends mend_stored_tensors(onnx::GraphProto& graph, const LocateTensor& locate) {
  Mender mender(graph, locate);
  for_each_graph(graph, [&](onnx::GraphProto& each) { mender.mend(each); });
  return std::move(mender.mends);
}

}  // namespace onnxfit
