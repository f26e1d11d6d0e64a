#include "user_rules/calls.h"

#include <algorithm>
#include <map>

#include "opset/schema.h"
#include "support/text.h"
#include "target/file/setting.h"

namespace onnxfit {
namespace {

/// This leaves room in a chain of rules for those that legalize the innermost body.
constexpr int kMostRuleDepth = 8;
constexpr std::int64_t kMostExpandedNodes = 10'000;

class CallCheck {
 public:
  explicit CallCheck(const std::list<UserRule>& rules) {
    for (const UserRule& rule : rules) by_op_[rule.function().op.id()].push_back(&rule.function());
  }

  struct Extent {
    std::int64_t nodes = 0;
    int depth = 1;
  };

  /// Every rule for an op that it calls counts, since each may be tried.
  Extent measure(const WrittenFunction& function) {
    if (const auto known = extents_.find(&function); known != extents_.end()) return known->second;
    Extent extent{function.nodes};
    open_.push_back(function.op);
    for (const auto& [op, line] : function.calls) {
      const auto callees = by_op_.find(op.id());
      if (callees == by_op_.end()) {
        check_undefined(op, function, line);
        continue;
      }
      if (std::ranges::count(open_, op) > 0) {
        function.fail(line, cat(op.qualified(), " would be defined by way of itself. Write this in other ops."));
      }
      for (const WrittenFunction* callee : callees->second) {
        const Extent inner = measure(*callee);
        extent = {extent.nodes + inner.nodes, std::max(extent.depth, inner.depth + 1)};
      }
      if (extent.depth > kMostRuleDepth)
        function.fail(line, cat("rules call each other more than ", kMostRuleDepth, " deep here. Merge some."));
    }
    open_.pop_back();
    if (extent.nodes > kMostExpandedNodes) {
      function.fail(function.line, cat("with the rules that it calls, this function has more than ", kMostExpandedNodes,
                                       " nodes. Write it in fewer."));
    }
    return extents_[&function] = extent;
  }

 private:
  /// An op of another domain may be one that the target has.
  static void check_undefined(Op op, const WrittenFunction& function, int line) {
    if (!op.domain().empty() || op.id() < Op::kRegistered) return;
    function.fail(line, cat("ONNX has no op ", toml_string(op.name()), ".", suggestion(op.name(), op_names()),
                            " If it is an op of yours, write it as DOMAIN.", op, ", or define it by a rule too."));
  }

  std::map<std::size_t, std::vector<const WrittenFunction*>> by_op_;
  std::map<const WrittenFunction*, Extent> extents_;
  std::vector<Op> open_;  // The ops of the functions that are being measured.
};

}  // namespace

void check_calls(const std::list<UserRule>& rules) {
  CallCheck check(rules);
  for (const UserRule& rule : rules) check.measure(rule.function());
}

}  // namespace onnxfit
