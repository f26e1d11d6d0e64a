
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "opset/functions.h"
#include "opset/respell.h"
#include "opset/schema.h"
#include "support/hash_table.h"
#include "support/text.h"
#include "target/findings.h"

namespace onnxfit {
namespace {

bool is_read_by_node(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) { return !use.node->is_sink(); });
}

/// The file's word counts, since that is what the backend reads. A value without one is declared by its facts.
InternedShape declared_shape(const Value& value) {
  return value.declared ? InternedShape(value.declared->shape) : value.facts.shape;
}

class FrameReview {
 public:
  FrameReview(const Model& model, const Target& target) : model_(model), table_(target.table()) {}

  std::vector<Finding> run() {
    check_imports();
    check_ir_version();
    if (model_.external_data) require(Feature::ExternalData);
    if (model_.sparse_initializers) require(Feature::SparseInitializers);
    if (model_.typed_halves) require(Feature::TypedHalves);
    if (model_.tied_placeholders) require(Feature::RepeatedPlaceholders);
    for (const Note& flaw : model_.flaws) add(flaw.code, flaw.message);
    if (!table_.takes(Feature::RepeatedNodeNames) && has_repeated_node_names()) require(Feature::RepeatedNodeNames);
    if (!table_.takes(Feature::QuantizedNames)) check_names();
    for (Value* input : fed_inputs(*model_.graph)) check_input(*input);
    std::unordered_set<const Value*> seen;
    for (Value* output : model_.graph->outputs()) {
      if (output && seen.insert(output).second) check_output(*output);
    }
    check_initializers();
    return std::move(findings_);
  }

 private:
  void check_imports() {
    for (const OpsetImport& import : model_.imports) {
      if (import.is_standard()) {
        check_opset(import.version);
        if (!import.domain.empty() && model_.imports.size() > 1) require(Feature::SpelledDomain);
      } else if (const auto taken = table_.domains.find(import.domain);
                 taken != table_.domains.end() && !taken->second.holds(import.version)) {
        add("domain-opset", cat(table_.backend(), " takes ", import.domain, " at opset ", in_words(taken->second),
                                ", and the model imports it at ", import.version, "."));
      }
    }
  }

  void check_opset(int opset) {
    if (opset > newest_opset()) {
      add("unknown-opset", cat("The model is at opset ", opset, ", and onnxfit knows those up to ", newest_opset(),
                               ". --assume-known-opset reads it as if it were at ", newest_opset(), "."));
    }
    if (table_.opsets.holds(opset)) return;
    Finding finding{.code = "opset"};
    finding.message =
        cat(table_.backend(), " takes opset ", in_words(table_.opsets), ", and the model is at ", opset, ".");
    if (const int nearest = table_.reads_as(opset); nearest != opset && opset <= newest_opset()) {
      const Node* odd = first_to_differ(nearest);
      finding.warning = finding.avoided = !odd;
      finding.message +=
          odd ? cat(" Its ", odd->op, " would have to be written otherwise for opset ", nearest, ".")
              : cat(" It loads all the same, and every node means at opset ", nearest, " what it means now.");
    }
    add(std::move(finding));
  }

  /// A call counts, since the nodes of its body are not analysed here.
  const Node* first_to_differ(int opset) const {
    const Node* found = nullptr;
    for_each_node(std::as_const(*model_.graph), [&](const Node& node) {
      if (found || is_allowed(node, table_) || is_custom_plugin(node, table_)) return;
      if (find_function(model_, node) || (node.op.domain().empty() && !reads_alike(node, opset))) found = &node;
    });
    return found;
  }

  void check_ir_version() {
    if (table_.ir_versions.holds(model_.ir_version)) return;
    add("ir-version", cat(table_.backend(), " takes IR version ", in_words(table_.ir_versions), ", and the model has ",
                          model_.ir_version, "."));
  }

  bool has_repeated_node_names() const {
    HashSet<std::pair<const Graph*, std::string_view>> names;
    names.reserve(model_.graph->nodes().size());
    bool repeated = false;
    for_each_node(std::as_const(*model_.graph), [&](const Node& node) {
      if (!node.name.empty() && !names.emplace(&node.graph(), node.name).second) repeated = true;
    });
    return repeated;
  }

  void check_names() {
    for_each_node(std::as_const(*model_.graph), [&](const Node& node) {
      const Value* result = node.output();
      if (result && result->name.ends_with("quantized")) require(Feature::QuantizedNames, result);
    });
  }

  void check_input(Value& input) {
    check_edge(input, "input", table_.not_input);
    if (const InternedShape shape = declared_shape(input)) {
      if (!std::ranges::all_of(*shape, &Dim::is_static)) require(Feature::DynamicDimensions, &input);
      // A size of -1 is loaded as one without a name.
      if (std::ranges::any_of(*shape, [](const Dim& size) { return !size.is_static() && size.name().empty(); })) {
        require(table_.takes(Feature::UnnamedDimensions) ? Feature::NegativeDimensions : Feature::UnnamedDimensions,
                &input);
      }
    }
    check_limits(input, Limit::Place::Input);
  }

  void check_output(Value& output) {
    check_edge(output, "output", table_.not_output);
    if (output.is_stored()) require(Feature::StoredOutputs, &output);
    if (output.kind() == Value::Kind::Input) require(Feature::InputOutputs, &output);
    if (output.producer() && output.is_stored()) check_unread(output);
    check_limits(output, Limit::Place::Output);
  }

  void check_edge(const Value& value, std::string_view edge, const Types& refused) {
    if (has_type(table_.absent | refused, value.facts.type)) {
      add(cat(edge, "-type"), cat(table_.backend(), " takes no graph ", edge, " of type ", value.facts.type, "."),
          &value);
    }
    if (value.facts.container != Container::Tensor) {
      require(Feature::Sequences, &value);
    } else if (!declared_shape(value)) {
      require(Feature::MissingShapes, &value);
    }
  }

  void check_initializers() {
    for (Value* initializer : model_.graph->initializers()) {
      check_unread(*initializer);
      check_limits(*initializer, Limit::Place::Initializer);
    }
    for_each_node(std::as_const(*model_.graph), [&](const Node& node) {
      for (const Graph* subgraph : node.subgraphs()) {
        for (const Value* initializer : subgraph->initializers()) check_unread(*initializer);
      }
    });
  }

  /// The nodes that read a stored value answer for it.
  void check_unread(const Value& value) {
    if (!is_read_by_node(value)) add(storage_finding(value, nullptr, table_));
  }

  void check_limits(Value& value, Limit::Place place) {
    for (const Limit* limit : table_.edge_limits) {
      if (std::ranges::count(limit->places, place) > 0) add(limit_finding(*limit, {.value = &value}));
    }
  }

  void require(Feature feature, const Value* value = nullptr) {
    if (table_.takes(feature)) return;
    Finding finding = feature_finding(feature, table_);
    finding.value = value;
    add(std::move(finding));
  }

  void add(std::string code, std::string message, const Value* value = nullptr) {
    add(Finding{.code = std::move(code), .message = std::move(message), .value = value});
  }

  void add(std::optional<Finding> finding) {
    if (finding) findings_.push_back(std::move(*finding));
  }

  const Model& model_;
  const Table& table_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> review_frame(const Model& model, const Target& target) { return FrameReview(model, target).run(); }

}  // namespace onnxfit
