// Lays a page out for a terminal or a log.
#include <algorithm>
#include <span>

#include "report/page.h"
#include "support/printable.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;

constexpr int kNarrowestColumn = 24;
constexpr std::size_t kLongestCode = 60;

std::string spaces(int count) {
  std::string blank(std::max(count, 0), ' ');
  return blank;
}

/// Where the first word ends. A phrase in backticks is one word.
std::size_t word_end(std::string_view text) {
  const std::size_t closing = text.starts_with('`') ? text.substr(0, kLongestCode).find('`', 1) : 0;
  return std::min(text.find(' ', closing == std::string_view::npos ? 0 : closing), text.size());
}

class Layout {
 public:
  explicit Layout(const TextStyle& style) : style_(style) {}

  void add(std::span<const Block> rest) {
    const Block& block = rest.front();
    if (opens_group(block.kind)) out_ += "\n";
    if (block.kind == Kind::Field && !in_fields_) label_width_ = widest_label(rest);
    const std::string text = printable(block.text);
    const std::string label = printable(block.label);
    switch (block.kind) {
      case Kind::Heading:
        flow("", 0, 2, text, bold(block.tone));
        break;
      case Kind::Item:
        flow(cat("  ", paint(label, bold(block.tone)), text.empty() ? "" : " "), 3 + columns(label), 6, text);
        break;
      case Kind::Detail:
        flow(spaces(4), 4, 4, text, colour(block.tone));
        break;
      case Kind::Step:
        flow("    - ", 6, 6, text);
        break;
      case Kind::Field:
        flow(cat("  ", paint(label, bold(block.tone)), spaces(label_width_ - columns(label) + 2)), label_width_ + 4,
             label_width_ + 4, text);
        break;
      case Kind::Command:
        out_ += cat(spaces(8), paint(text, "36"), "\n");
        break;
      case Kind::Paragraph:
        flow("", 0, 0, text, colour(block.tone));
        break;
      case Kind::Table:
        table(block.rows);
        break;
    }
    in_fields_ = block.kind == Kind::Field;
  }

  std::string take() { return std::move(out_); }

 private:
  static std::string colour(Tone tone) {
    if (tone == Tone::Plain) return "";
    if (tone == Tone::Good) return "32";
    return tone == Tone::Caution ? "33" : "31";
  }

  static std::string bold(Tone tone) { return tone == Tone::Plain ? "1" : "1;" + colour(tone); }

  static int widest_label(std::span<const Block> blocks) {
    int widest = 0;
    for (const Block& block : blocks) {
      if (block.kind != Kind::Field) break;
      widest = std::max(widest, columns(printable(block.label)));
    }
    return widest;
  }

  bool opens_group(Kind kind) const {
    if (out_.empty() || kind == Kind::Detail || kind == Kind::Step || kind == Kind::Command) return false;
    return kind != Kind::Field || !in_fields_;
  }

  std::string paint(std::string_view text, std::string_view codes) const {
    if (!style_.colour || codes.empty() || text.empty()) return std::string(text);
    return cat("\x1b[", codes, "m", text, "\x1b[0m");
  }

  /// Writes `lead`, which is `column` wide, and then `text`, whose further lines start at `indent`.
  void flow(std::string_view lead, int column, int indent, std::string_view text, std::string_view codes = "") {
    out_ += lead;
    const int width = std::max(style_.width, indent + kNarrowestColumn);
    std::string line;
    for (bool first = true; !text.empty(); first = false) {
      const std::string_view word = text.substr(0, word_end(text));
      text.remove_prefix(std::min(word.size() + 1, text.size()));
      if (!first && style_.width > 0 && column + 1 + columns(word) > width) {
        out_ += cat(paint(line, codes), "\n", spaces(indent));
        line.clear();
        column = indent;
      } else if (!first) {
        line += ' ';
        ++column;
      }
      line += word;
      column += columns(word);
    }
    out_ += paint(line, codes) + "\n";
  }

  /// Only the last column wraps.
  void table(const std::vector<std::vector<Block::Cell>>& rows) {
    std::vector<int> widths(rows.front().size());
    for (const auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns(printable(row[i].text)));
    }
    for (const auto& row : rows) {
      const auto codes = [&](std::size_t i) { return &row == &rows.front() ? "1" : colour(row[i].tone); };
      std::size_t last = row.size() - 1;
      while (last > 0 && row[last].text.empty()) --last;
      std::string lead = "  ";
      int column = 2;
      for (std::size_t i = 0; i < last; ++i) {
        const std::string text = printable(row[i].text);
        lead += paint(text, codes(i)) + spaces(widths[i] - columns(text) + 2);
        column += widths[i] + 2;
      }
      flow(lead, column, column, printable(row[last].text), codes(last));
    }
  }

  TextStyle style_;
  std::string out_;
  bool in_fields_ = false;
  int label_width_ = 0;
};

}  // namespace

std::string as_text(const Page& page, const TextStyle& style) {
  Layout layout(style);
  for (std::span<const Block> rest = page; !rest.empty(); rest = rest.subspan(1)) layout.add(rest);
  return layout.take();
}

}  // namespace onnxfit
