// A file is refused, or else every element of its arrays can be read.
#include "io/npy.h"
#include "tests/fuzz/fuzz.h"

namespace onnxfit {
namespace {

void check(const Tensor& tensor) {
  require(std::ssize(tensor.reals()) == element_count(tensor.dims()), "an array has the elements of its shape");
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr std::int64_t kMostBytes = 1 << 20;
  if (const auto tensor = unless_refused([&] { return parse_npy(input); })) check(**tensor);
  if (const auto arrays = unless_refused([&] { return parse_npz(input, kMostBytes); })) {
    for (const auto& [name, tensor] : *arrays) check(*tensor);
  }
}

}  // namespace onnxfit
