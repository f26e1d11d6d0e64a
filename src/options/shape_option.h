// Reads the values of --shape, --dim and --tensor, without a model. All throw InputError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/data_type.h"
#include "graph/dim.h"

namespace onnxfit {

struct NamedShape {
  std::string name;
  Shape shape;
};

struct NamedSize {
  std::string name;
  std::int64_t size = 0;
};

struct NamedTensor {
  std::string name;
  DataType type = DataType::Undefined;
  Shape shape;
};

/// "x:1x3x8", "x:1,3,8" or "x:[1,3,8]", or several with commas or spaces between. A name may hold colons, and may be
/// in quotes. -1 or ? leaves a size as it is.
std::vector<NamedShape> parse_shapes(std::string_view text);

/// "batch=1", or several with commas between.
std::vector<NamedSize> parse_sizes(std::string_view text);

/// "boxes:float:1x100x4". Within brackets a size may also be a name: "boxes:float:[batch,100,4]".
std::vector<NamedTensor> parse_tensors(std::string_view text);

/// What `parse_shapes` reads, and trtexec too.
std::string to_text(const NamedShape& named);
/// What the other two read.
std::string to_text(const NamedSize& named);
std::string to_text(const NamedTensor& named);

}  // namespace onnxfit
