// Lays a page out as GitHub's Markdown, for the summary of a CI job.
#include <algorithm>
#include <cctype>

#include "report/page.h"
#include "support/printable.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using Kind = Block::Kind;

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

/// The length of the `phrase in backticks` that starts `text`, or 0. Only one that can hold no markup counts.
std::size_t code_length(std::string_view text) {
  if (!text.starts_with('`')) return 0;
  const auto end = std::find_if_not(text.begin() + 1, text.end(), [](unsigned char letter) {
    return std::isalnum(letter) || is_one_of(letter, " _-.,:=/");
  });
  const std::size_t length = end - text.begin() + 1;
  return end != text.end() && *end == '`' && length > 2 && !text.substr(length).starts_with('`') ? length : 0;
}

/// Whether a letter could start markup, a mention or a bare link, given the text before and after it.
bool needs_escape(std::string_view before, char letter, std::string_view after) {
  if (letter == ':') return after.starts_with("//");
  if (letter == '.' || letter == ')') {
    return before.ends_with("www") || before.find_first_not_of(" 0123456789") == std::string_view::npos;
  }
  if (is_one_of(letter, "-+=")) return before.find_first_not_of(' ') == std::string_view::npos;
  return is_one_of(letter, "\\`*_[]<>&|~#!$@");
}

std::string escaped(std::string_view raw) {
  const std::string shown = printable(raw);
  const std::string_view text = shown;
  std::string safe;
  for (std::size_t i = 0; i < text.size();) {
    const std::size_t code = i == 0 || text[i - 1] == ' ' ? code_length(text.substr(i)) : 0;
    if (code == 0 && needs_escape(text.substr(0, i), text[i], text.substr(i + 1))) safe += '\\';
    const std::size_t length = std::max<std::size_t>(code, 1);
    safe += text.substr(i, length);
    i += length;
  }
  return safe;
}

std::string_view mark(Tone tone) {
  if (tone == Tone::Plain) return "";
  if (tone == Tone::Good) return "✅ ";
  return tone == Tone::Caution ? "⚠️ " : "❌ ";
}

/// The command is one line, so only a line of nothing but backticks could close the fence.
std::string fenced(std::string_view command) { return cat("  ```sh\n  ", printable(command), "\n  ```\n\n"); }

std::string table(const std::vector<std::vector<Block::Cell>>& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const Block::Cell& cell : row) text += cat("| ", mark(cell.tone), escaped(cell.text), " ");
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

}  // namespace

std::string as_markdown(const Page& page) {
  std::string out;
  bool in_list = false;
  for (const Block& block : page) {
    const bool listed = block.kind == Kind::Detail || block.kind == Kind::Step || block.kind == Kind::Field;
    if (!out.empty() && !out.ends_with("\n\n") && !(listed && in_list)) out += "\n";
    in_list = listed;
    const std::string text = escaped(block.text);
    switch (block.kind) {
      case Kind::Heading:
        out += cat("### ", mark(block.tone), text, "\n");
        break;
      case Kind::Item:
        out += cat("**", escaped(block.label), "**", text.empty() ? "" : " ", text, "\n");
        break;
      case Kind::Detail:
      case Kind::Step:
        out += cat("- ", text, "\n");
        break;
      case Kind::Field:
        out += cat("- **", escaped(block.label), ":** ", text, "\n");
        break;
      case Kind::Command:
        out += fenced(block.text);
        break;
      case Kind::Paragraph:
        out += text + "\n";
        break;
      case Kind::Table:
        out += table(block.rows);
        break;
    }
  }
  if (out.ends_with("\n\n")) out.pop_back();
  return out;
}

}  // namespace onnxfit
