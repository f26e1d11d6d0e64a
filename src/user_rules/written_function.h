// The function of a user's rule, checked as far as it can be without a node to stand for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxfit {

struct Setting;

struct WrittenFunction {
  /// A node whose op the standard does not define.
  struct Call {
    Op op;
    int line;
  };

  /// Throws InputError for this line of its file.
  [[noreturn]] void fail(int at_line, std::string_view problem) const;

  Op op;          ///< What it stands for.
  int opset = 0;  ///< If that is a standard op: the opset in whose spelling it takes a node.
  std::shared_ptr<const std::string> file;
  int line = 0;  ///< Of its name.
  std::string text;
  std::string doc_string;
  LocalFunction definition;
  std::vector<std::string> attributes;  ///< Those that it declares, with or without a default.
  Attributes defaults;
  std::vector<DataType> input_types;  ///< For each input. Undefined where it takes any.
  std::vector<int> node_lines;        ///< For each node of its body, apart from those in subgraphs.
  std::int64_t nodes = 0;             ///< Those in subgraphs included.
  std::vector<Call> calls;
};

/// Reads the function that `text` starts with, which is at `place`. Throws InputError, with the file and the line.
WrittenFunction read_function(std::string_view text, const Setting& place);

}  // namespace onnxfit
