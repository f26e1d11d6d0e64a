#include <algorithm>

#include "analysis/quantization.h"
#include "analysis/selection.h"
#include "opset/schema.h"
#include "support/text.h"
#include "target/findings.h"
#include "target/if_empty.h"
#include "target/legality_cache.h"

namespace onnxfit {
namespace {

/// Faults that exporters leave, which only the values show.
std::optional<std::string> value_violation(const Node& node) {
  if (node.is("OneHot") && node.input(1) && less(greatest_of(*node.input(1)), Term::number(1)).truth() == true) {
    return "its depth must be at least 1";
  }
  if (node.made_by.empty() && is_broken_masked_where(node)) {
    return "it is given only the elements that its mask selects, and those do not broadcast to the mask";
  }
  return std::nullopt;
}

std::optional<std::string> violation(const Node& node) {
  if (node.opset == 0) return "the model does not import its domain";
  if (op_version(node.op, node.opset) == 0) {
    if (!op_exists(node.op)) return std::nullopt;
    return cat("opset ", node.opset, " has no such op");
  }
  if (auto broken = schema_violation(node)) return broken;
  return value_violation(node);
}

/// The first value whose type the kernel does not take, or whose type is not known.
const Value* misfit(const Kernel& kernel, const Node& node) {
  for (const auto& [slot, types] : kernel.types) {
    for (const Value* value : slot.of(node)) {
      const bool has_elements = value && value->facts.container != Container::Other;
      if (has_elements && !has_type(types, value->facts.type)) return value;
    }
  }
  return nullptr;
}

/// The checks other than limits that look past a node's profile.
bool has_sound_elements(const Node& node, const Table& table) {
  const auto is_unstorable = [&](const Value* x) { return x && x->is_stored() && storage_finding(*x, &node, table); };
  return !value_violation(node) && std::ranges::none_of(node.inputs(), is_unstorable);
}

class NodeReview {
 public:
  NodeReview(const Node& node, const Target& target)
      : node_(node), target_(target), table_(target.table()), name_(node.op.qualified()) {}

  std::vector<Finding> run() {
    if (table_.denied.contains(name_) ||
        (table_.plugins.contains(node_.op.name()) && table_.denied.contains(node_.op.name()))) {
      add("denied-op", cat(name_, " is ruled out by --deny-op."));
    } else if (table_.quantization_denied && is_quantized_op(node_)) {
      add("denied-op", cat(name_, " is ruled out by --dequantize."));
    } else if (!is_allowed(node_, table_)) {
      check_op();
    }
    return std::move(findings_);
  }

  /// The limits that `run` has consulted, and that read more than the node's profile.
  std::vector<PassedLimit> open_limits() && { return std::move(open_limits_); }

 private:
  void check_op() {
    const bool is_plugin = is_custom_plugin(node_, table_);
    const auto entry = table_.ops.find(name_);
    const bool is_present = entry != table_.ops.end() || table_.plugins.contains(node_.op.name());
    if (!is_plugin && (is_present || op_exists(node_.op))) {
      if (const auto fault = violation(node_)) add_finding(findings_, invalid_node(node_, *fault));
    }
    if (!is_present) return add("unsupported-op", cat(table_.backend(), " has no ", name_, "."));
    if (!is_plugin && entry != table_.ops.end()) check_kernels(entry->second);
    check_values();
    check_structure();
    check_limits(is_plugin);
  }

  void check_kernels(const std::vector<Kernel>& kernels) {
    const int opset = node_.op.domain().empty() ? table_.reads_as(node_.opset) : node_.opset;
    const Value* first_misfit = nullptr;
    bool always_same = true;
    for (const Kernel& kernel : kernels) {
      if (!kernel.opsets.holds(opset)) continue;
      const Value* value = misfit(kernel, node_);
      if (!value) return;
      always_same = always_same && (!first_misfit || value == first_misfit);
      if (!first_misfit) first_misfit = value;
    }
    if (first_misfit) {
      const std::string message = always_same ? type_message(*first_misfit) : combination_message();
      const bool undecided = first_misfit->facts.type == DataType::Undefined;
      return add_finding(findings_,
                         Finding{.code = "op-type", .message = message, .node = &node_, .undecided = undecided});
    }
    // An opset that the backend does not take at all is the frame's finding.
    if (node_.opset == 0 || (node_.op.domain().empty() && !target_.takes_opset(opset))) return;
    add("op-opset", cat(table_.backend(), " has ", name_, " only at opset ", covered_opsets(kernels), "."));
  }

  std::string type_message(const Value& value) const {
    const std::string role = role_of(&value, node_);
    if (value.facts.type == DataType::Undefined) {
      return cat(table_.backend(), " has ", name_, " only for some types, and that of ", role, " is not known.");
    }
    return cat(table_.backend(), " has no ", name_, " with ", value.facts.type, " as ", role, " at opset ", node_.opset,
               ".");
  }

  std::string combination_message() const {
    const auto types = [](const std::vector<Value*>& values) {
      std::vector<DataType> list;
      for (const Value* value : values) {
        if (value) list.push_back(value->facts.type);
      }
      return join(list);
    };
    return cat(table_.backend(), " has no ", name_, " from (", types(node_.inputs()), ") to (", types(node_.outputs()),
               ") at opset ", node_.opset, ".");
  }

  static std::string covered_opsets(std::vector<Kernel> kernels) {
    std::ranges::sort(kernels, {}, [](const Kernel& kernel) { return kernel.opsets.min; });
    std::vector<Interval> runs;
    for (const Kernel& kernel : kernels) {
      if (runs.empty() || kernel.opsets.min - 1 > runs.back().max) runs.push_back(kernel.opsets);
      runs.back().max = std::max(runs.back().max, kernel.opsets.max);
    }
    std::vector<std::string> words;
    std::ranges::transform(runs, std::back_inserter(words), in_words);
    return join(words, " and ");
  }

  void check_values() {
    for (const Value* input : node_.inputs()) {
      if (input && check_type(*input) && input->is_stored())
        add_finding(findings_, storage_finding(*input, &node_, table_));
    }
    for (const Value* output : node_.outputs()) {
      if (output) check_type(*output);
    }
  }

  bool check_type(const Value& value) {
    if (value.facts.container != Container::Tensor) require(Feature::Sequences);
    if (!has_type(table_.absent, value.facts.type)) return true;
    add("unsupported-type", cat(table_.backend(), " has no type ", value.facts.type, "."));
    return false;
  }

  void check_structure() {
    if (!node_.subgraphs().empty()) require(Feature::Subgraphs);
    if (std::ranges::count(node_.inputs(), nullptr) > 0) require(Feature::OmittedInputs);
  }

  void check_limits(bool is_plugin) {
    // What a plugin makes is its own affair. The nodes that read it still answer for what is not known.
    for (const Limit* limit : table_.general_limits) check_limit(*limit, is_plugin);
    check_limits_of(name_);
    if (is_plugin && name_ != node_.op.name()) check_limits_of(to_text(node_.op));
  }

  void check_limits_of(const std::string& op) {
    const auto limits = table_.limits_by_op.find(op);
    if (limits == table_.limits_by_op.end()) return;
    for (const Limit* limit : limits->second) check_limit(*limit);
  }

  void check_limit(const Limit& limit, bool only_if_decided = false) {
    if (std::ranges::count(limit.except_ops, name_) > 0) return;
    Reads reads = Reads::Profile;
    const Subject subject{.node = &node_, .reads = &reads};
    if (!only_if_decided || limit.is_hit(subject).truth()) add_finding(findings_, limit_finding(limit, subject));
    if (reads != Reads::Profile) open_limits_.push_back({&limit, reads});
  }

  void require(Feature feature) {
    if (table_.takes(feature)) return;
    Finding finding = feature_finding(feature, table_);
    finding.node = &node_;
    add_finding(findings_, std::move(finding));
  }

  void add(std::string code, std::string message) {
    add_finding(findings_, Finding{.code = std::move(code), .message = std::move(message), .node = &node_});
  }

  const Node& node_;
  const Target& target_;
  const Table& table_;
  std::string name_;
  std::vector<Finding> findings_;
  std::vector<PassedLimit> open_limits_;
};

}  // namespace

Finding invalid_node(const Node& node, std::string_view fault) {
  if (fault.ends_with('.')) fault.remove_suffix(1);
  return {.code = "invalid-node", .message = cat(node.op, " is not valid ONNX: ", fault, "."), .node = &node};
}

std::vector<Finding> review(const Node& node, const Target& target) {
  if (node.is_sink()) return {};
  if (has_size_from_data(node)) {
    const auto run = [&] { return NodeReview(node, target).run(); };
    std::vector<Finding> findings = run();
    add_findings_if_empty(node, run, findings);
    return findings;
  }
  const LegalityCache cache(node, target.table());
  if (cache.passes() && has_sound_elements(node, target.table())) return {};

  NodeReview full(node, target);
  std::vector<Finding> findings = full.run();
  if (findings.empty()) cache.add(std::move(full).open_limits());
  return findings;
}

bool is_refused(const Node& node, const Target& target) {
  return !std::ranges::all_of(review(node, target), &Finding::warning);
}

}  // namespace onnxfit
