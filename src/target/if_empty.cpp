#include "target/if_empty.h"

#include <algorithm>
#include <ranges>

namespace onnxfit {
namespace {

bool is_sized_by_data(const Value* value) { return value && value->facts.sized_by_data && value->facts.shape; }

/// Sets a node's sizes that depend on the data to 0, for as long as it lives.
class Emptied {
 public:
  explicit Emptied(const Node& node) {
    for (const std::vector<Value*>* values : {&node.inputs(), &node.outputs()}) {
      for (Value* value : *values | std::views::filter(is_sized_by_data)) {
        saved_.emplace_back(value, value->facts.shape);
        value->facts.shape.replace_each(
            [](const Dim& size) { return size.name().empty() && size.lower_bound() == 0 ? 0 : size; });
      }
    }
  }
  Emptied(const Emptied&) = delete;
  Emptied& operator=(const Emptied&) = delete;
  ~Emptied() {
    for (auto& [value, shape] : saved_ | std::views::reverse) value->facts.shape = std::move(shape);
  }

 private:
  std::vector<std::pair<Value*, InternedShape>> saved_;
};

}  // namespace

bool has_size_from_data(const Node& node) {
  return std::ranges::any_of(node.inputs(), is_sized_by_data) || std::ranges::any_of(node.outputs(), is_sized_by_data);
}

void add_findings_if_empty(const Node& node, const std::function<std::vector<Finding>()>& review_again,
                           std::vector<Finding>& findings) {
  const Emptied emptied(node);
  for (Finding& finding : review_again()) {
    if (finding.warning || finding.undecided || std::ranges::count(findings, finding.code, &Finding::code) > 0)
      continue;
    finding.warning = finding.if_empty = true;
    finding.message += " That applies here whenever the data leaves nothing to select.";
    findings.push_back(std::move(finding));
  }
}

}  // namespace onnxfit
