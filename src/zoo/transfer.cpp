#include "zoo/transfer.h"

#include <stdexcept>
#include <type_traits>

namespace onnxfit {
namespace {

/// Walks a report in either direction. Structs are taken apart by structured bindings, which stop compiling when a
/// field is added, so none can be forgotten.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes) : reading_(true), unread_(bytes) {}

  std::string take() { return std::move(written_); }

  void visit(ModelReport& report) {
    auto& [path, compared_with, target, evidence, evidence_phrase, status, error, output, known_not_to_fit, blockers,
           before, after, rewrites, assumptions, warnings, interface_changes, notes, next_steps, verification, parts,
           drawing] = report;
    each(path, compared_with, target, evidence, evidence_phrase, status, error, output, known_not_to_fit, blockers,
         before, after, rewrites, assumptions, warnings, interface_changes, notes, next_steps, verification, parts,
         drawing);
  }

 private:
  void visit(Blocker& blocker) {
    auto& [code, message, op, domain, node, node_index, graph_path, tensor, silently_wrong, after_rewriting, follows,
           accepted_from, fixable, rules, assumptions, reason] = blocker;
    each(code, message, op, domain, node, node_index, graph_path, tensor, silently_wrong, after_rewriting, follows,
         accepted_from, fixable, rules, assumptions, reason);
  }

  void visit(Verification& verification) {
    auto& [status, message, tensor, rule, warnings] = verification;
    each(status, message, tensor, rule, warnings);
  }

  void visit(Part& part) {
    auto& [file, fits, inputs, outputs, nodes, work] = part;
    each(file, fits, inputs, outputs, nodes, work);
  }

  void visit(Note& note) {
    auto& [code, message, tensor] = note;
    each(code, message, tensor);
  }

  void visit(Step& step) {
    auto& [code, message, command] = step;
    each(code, message, command);
  }

  void visit(Rewrite& rewrite) {
    auto& [rule, count] = rewrite;
    each(rule, count);
  }

  void visit(Outline& outline) {
    auto& [nodes, opset] = outline;
    each(nodes, opset);
  }

  void visit(std::string& text) {
    text.resize(size(text.size()));
    bytes(text.data(), text.size());
  }

  template <typename Item>
  void visit(std::vector<Item>& items) {
    items.resize(size(items.size()));
    for (Item& item : items) visit(item);
  }

  template <typename Item>
  void visit(std::optional<Item>& item) {
    if (size(item ? 1 : 0) == 1) visit(item ? *item : item.emplace());
  }

  template <typename Scalar>
    requires std::is_scalar_v<Scalar>
  void visit(Scalar& scalar) {
    bytes(&scalar, sizeof scalar);
  }

  void each(auto&... fields) { (visit(fields), ...); }

  std::size_t size(std::size_t count) {
    visit(count);
    return count;
  }

  void bytes(void* place, std::size_t count) {
    if (!reading_) {
      written_.append(static_cast<const char*>(place), count);
      return;
    }
    if (unread_.copy(static_cast<char*>(place), count) != count)
      throw std::logic_error("a worker's report is cut short");
    unread_.remove_prefix(count);
  }

  bool reading_ = false;
  std::string_view unread_;
  std::string written_;
};

}  // namespace

std::string pack(ModelReport report) {
  Archive archive;
  archive.visit(report);
  return archive.take();
}

ModelReport unpack(std::string_view bytes) {
  ModelReport report;
  Archive(bytes).visit(report);
  return report;
}

}  // namespace onnxfit
