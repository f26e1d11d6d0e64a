#include "user_rules/function_text.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <stdexcept>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

/// libonnx's parser recurses at each bracket, without a bound of its own.
constexpr int kMostOpenBrackets = 64;
constexpr std::string_view kBlanks = " \t\n";
constexpr std::string_view kHardSpace = "\xc2\xa0";  // Text that is copied from a web page has these.

/// libonnx's parser, which also tells how far it has read.
class PlacedParser : public onnx::OnnxParser {
 public:
  PlacedParser(const std::string& text, std::size_t from) : OnnxParser(text.c_str()) { next_ += from; }

  std::size_t position() const { return next_ - start_; }
};

class FunctionParser {
 public:
  FunctionParser(std::string_view text, const Setting& place) : text_(text), place_(place) { take_code(); }

  FunctionText parse() const {
    FunctionText function;
    PlacedParser parser(code_, 0);
    try {
      if (const auto status = parser.Parse(function.proto); !status.IsOK())
        fail_to_parse(parser.position(), status.ErrorMessage());
    } catch (const std::logic_error&) {  // From std::stoll and its siblings.
      fail(parser.position(), "a number here is malformed, or too large for its type. Correct it.");
    }
    function.text = text_.substr(0, parser.position());
    function.name_line = line_at(code_.find_first_not_of(kBlanks, header_end_));
    function.node_lines = node_lines();
    function.node_lines.resize(function.proto.node_size(), function.name_line);
    return function;
  }

 private:
  /// Copies the text up to the end of the body, with blanks for its comments, so that places in the two agree.
  void take_code() {
    int depth = 0;
    bool past_arrow = false;
    for (std::size_t at = 0; at < text_.size(); at = code_.size()) {
      const char letter = text_[at];
      if (letter == '#') {
        code_.resize(std::min(text_.find('\n', at), text_.size()), ' ');
        continue;
      }
      if (text_.substr(at).starts_with(kHardSpace)) {
        code_.append(kHardSpace.size(), ' ');
        continue;
      }
      code_ += text_.substr(at, letter == '"' ? quoted_length(at) : 1);
      if (letter == '>' && depth == 0) {
        past_arrow = past_arrow || code_.ends_with("=>");
        if (text_.starts_with('<') && header_end_ == 0) header_end_ = code_.size();
      }
      if (letter == '{' && depth == 0 && past_arrow) body_ = code_.size();
      if (std::string_view("([{").find(letter) != std::string_view::npos) ++depth;
      if (std::string_view(")]}").find(letter) != std::string_view::npos) depth = std::max(depth - 1, 0);
      if (depth > kMostOpenBrackets)
        fail(at, cat("more than ", kMostOpenBrackets, " brackets are open here. Close them, or nest less."));
      if (letter == '}' && depth == 0 && past_arrow) return;
    }
  }

  std::size_t quoted_length(std::size_t start) const {
    std::size_t at = start + 1;
    while (at < text_.size() && text_[at] != '"' && text_[at] != '\n') at += text_[at] == '\\' ? 2 : 1;
    if (at >= text_.size() || text_[at] != '"') fail(start, "a quote is not closed on this line. Close it.");
    return at + 1 - start;
  }

  /// The parser keeps no places, so the body is read once more, a node at a time.
  std::vector<int> node_lines() const {
    std::vector<int> lines;
    PlacedParser parser(code_, body_);
    int line = place_.line;
    for (auto counted_to = code_.begin(); body_ > 0 && parser.NextChar() != '}';) {
      const auto start = code_.begin() + static_cast<std::ptrdiff_t>(parser.position());
      line += static_cast<int>(std::count(std::exchange(counted_to, start), start, '\n'));
      lines.push_back(line);
      if (onnx::NodeProto node; !parser.Parse(node).IsOK()) break;
    }
    return lines;
  }

  /// libonnx's message has the cause on its last line.
  [[noreturn]] void fail_to_parse(std::size_t at, const std::string& message) const {
    constexpr std::string_view kExpected = "Expected character ";
    const std::string cause = message.substr(message.rfind('\n') + 1);
    const std::string_view rest = trimmed(std::string_view(code_).substr(at), kBlanks);
    const std::size_t last_read = at == 0 ? 0 : code_.find_last_not_of(kBlanks, at - 1);
    if (rest.empty()) fail(last_read, "the function breaks off here. Close its brackets, and end its body with }.");
    if (cause == "Unhandled keyword.") {
      fail(last_read,
           "the header between < and > takes only domain, opset_import and doc_string. The rule's other keys go on "
           "lines above it, as in: when = \"in0.rank == 4\"");
    }
    const std::string found = quote(rest.substr(0, rest.find('\n')));
    if (!cause.starts_with(kExpected)) {
      const bool needs_value = cause == "Internal error";
      fail(at,
           cat("ONNX's text syntax does not allow this, at ", found, ": ", needs_value ? "Value expected." : cause));
    }
    // A closing bracket belongs to what came before, which may be lines away.
    const char wanted = cause[kExpected.size()];
    fail(std::string_view(")]}>").find(wanted) == std::string_view::npos ? at : last_read,
         cat("ONNX's text syntax needs '", wanted, "' before ", found, "."));
  }

  int line_at(std::size_t at) const {
    return place_.line + static_cast<int>(std::ranges::count(text_.substr(0, at), '\n'));
  }

  [[noreturn]] void fail(std::size_t at, std::string_view problem) const {
    Setting{.file = place_.file, .line = line_at(at)}.fail(problem);
  }

  std::string_view text_;
  const Setting& place_;
  std::string code_;
  std::size_t header_end_ = 0;  // Past the > that ends the header, if there is one.
  std::size_t body_ = 0;        // Past the { that starts the body.
};

}  // namespace

FunctionText parse_function(std::string_view text, const Setting& place) { return FunctionParser(text, place).parse(); }

}  // namespace onnxfit
