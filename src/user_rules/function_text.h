// One function in ONNX's text syntax, as libonnx parses it, with the lines that its parts stand on.
#pragma once

#include <onnx/onnx_pb.h>

#include <string_view>
#include <vector>

#include "target/file/setting.h"

namespace onnxfit {

struct FunctionText {
  onnx::FunctionProto proto;
  std::string_view text;
  int name_line = 0;
  std::vector<int> node_lines;  ///< For each node of the body. The nodes of its subgraphs have none of their own.
};

/// Parses the function that `text` starts with, which is at `place`. Throws InputError, with the file and the line.
FunctionText parse_function(std::string_view text, const Setting& place);

}  // namespace onnxfit
