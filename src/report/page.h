// What a person reads, apart from how it looks. The wording is written once, as a page, and laid out as plain text or
// as Markdown. All of a page's strings are data: whatever they hold, the layouts print it as text.
#pragma once

#include <string>
#include <vector>

#include "onnxfit/report.h"

namespace onnxfit {

enum class Tone { Plain, Good, Caution, Bad };

struct Block {
  enum class Kind {
    Heading,    ///< Opens a section.
    Item,       ///< Opens a group within a section, with `label` set off ahead of `text`.
    Detail,     ///< A paragraph within an item.
    Step,       ///< One of a list of alternatives within an item.
    Field,      ///< A `label` and its `text`. Neighbours line up.
    Command,    ///< A line to paste, which belongs to the step before it.
    Paragraph,  ///< Stands alone.
    Table,      ///< The first of its `rows` holds the titles.
  };
  struct Cell {
    std::string text;
    Tone tone = Tone::Plain;
  };

  Kind kind;
  std::string text;  ///< A short `phrase in backticks` is code, and is kept on one line.
  std::string label;
  Tone tone = Tone::Plain;
  std::vector<std::vector<Cell>> rows;
};

using Page = std::vector<Block>;

std::string as_text(const Page& page, const TextStyle& style);
std::string as_markdown(const Page& page);

}  // namespace onnxfit
