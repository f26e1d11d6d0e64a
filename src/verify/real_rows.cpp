#include "verify/real_rows.h"

#include <algorithm>

#include "support/text.h"
#include "support/wording.h"

namespace onnxfit::verify {
namespace {

/// Null unless all the other rows are zero.
TensorPtr first_rows(const Tensor& tensor, int axis, std::int64_t count) {
  Ints dims = tensor.dims();
  const std::size_t row = element_count({dims.begin() + axis + 1, dims.end()}).value() * bit_width(tensor.type()) / 8;
  const std::size_t block = row * std::exchange(dims[axis], count);
  const std::string_view bytes = tensor.bytes();
  std::string kept;
  for (std::size_t start = 0; start < bytes.size(); start += block) {
    kept += bytes.substr(start, row * count);
    if (bytes.substr(start, block).find_first_not_of('\0', row * count) != std::string_view::npos) return nullptr;
  }
  return Tensor::of_bytes(tensor.type(), dims, std::move(kept));
}

}  // namespace

std::vector<PaddedAxis> newly_padded(const Model& original, const Model& rewritten) {
  std::vector<PaddedAxis> axes = padded_axes(rewritten);
  std::erase_if(axes, [&](const PaddedAxis& padded) {
    return std::ranges::count(original.graph->outputs(), padded.count, &Value::name) > 0;
  });
  return axes;
}

RunResult real_rows(RunResult result, const std::vector<PaddedAxis>& axes) {
  const auto numbers = [&](const std::string& name) {
    const TensorPtr tensor = result.outputs.contains(name) ? result.outputs.at(name).tensor() : nullptr;
    return tensor && is_plain(tensor->type()) ? tensor : nullptr;
  };
  for (const auto& [name, axis, counter] : axes) {
    const TensorPtr tensor = numbers(name);
    const TensorPtr given = numbers(counter);
    if (!tensor || !given || given->size() != 1 || axis < 0 || axis >= std::ssize(tensor->dims())) continue;
    const std::int64_t count = given->integer(0);
    if (count < 0 || count > tensor->dims()[axis])
      return {Fault::BadRun,
              cat(quote(counter), " is ", count, ", and ", quote(name), " has the shape ", tensor->dims())};
    const TensorPtr real = first_rows(*tensor, axis, count);
    if (!real) return {Fault::BadRun, cat(quote(name), " is not zero after its ", counted(count, "real row"))};
    result.outputs[name] = real;
  }
  for (const PaddedAxis& padded : axes) result.outputs.erase(padded.count);
  return result;
}

}  // namespace onnxfit::verify
