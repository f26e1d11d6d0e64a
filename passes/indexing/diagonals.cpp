// Ops that tell the elements of a matrix apart by the diagonal that they lie on.
#include <algorithm>

#include "rewrite/builder.h"

namespace onnxfit {
namespace {

/// Two sides of a comparison: they are equal on diagonal `k`, and `column` is the larger above it.
struct Sides {
  Val column, diagonal;
};

Sides sides(Builder& b, Val x, Val k) {
  // Past the corner of any matrix, and still safe to add to in 32 bits.
  constexpr std::int64_t kFar = std::int64_t{1} << 30;
  const Val row = b.unsqueeze(b.iota(b.dim(x, -2)), {1});
  const Val column = b.iota(b.dim(x, -1));
  if (k.is_constant()) return {column, row + std::clamp(k.ints()[0], -kFar, kFar)};
  return {column - row, k};
}

Replacement trilu(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (product(x.shape()) == 0) return x;
  const auto [column, diagonal] =
      sides(b, x, node.input(1) ? b.reshape(node.input(1), {}) : b.scalar(0, DataType::Int64));
  const Val cleared = node.integer("upper") != 0 ? column < diagonal : column > diagonal;
  return x.type() == DataType::Bool ? x & ~cleared : b.where(cleared, 0, x);
}

Replacement eye_like(Builder& b, const Match& node) {
  const auto [column, diagonal] = sides(b, node.input(0), b.scalar(node.integer("k"), DataType::Int64));
  return b.cast(b.equal(column, diagonal), node.output().type);
}

}  // namespace

extern const Rule kTrilu = {
    .name = "trilu",
    .ops = "Trilu",
    .summary = "Compares each element's column with its row.",
    .details = R"(
    Trilu<upper=0>(x[R, C], k)  ->  Where(Range(C) > Range(R)[:, None] + k, 0, x)

Nothing is multiplied, so an infinity or a NaN that is cleared becomes 0.
)",
    .rewrite = trilu,
};

extern const Rule kEyeLike = {
    .name = "eye-like",
    .ops = "EyeLike",
    .summary = "Compares each element's column with its row.",
    .details = R"(
    EyeLike<k>(x[R, C])  ->  Cast(Equal(Range(C), Range(R)[:, None] + k))
)",
    .rewrite = eye_like,
};

}  // namespace onnxfit
