#include "io/limits.h"

#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {

void check_rank(std::int64_t rank) {
  if (rank <= kMostRank) return;
  throw InputError(cat("its rank is ", rank, ", past the limit of ", kMostRank, "; merge some of its axes"));
}

void check_nesting(int depth) {
  if (depth <= kMostNesting) return;
  throw InputError(cat("its subgraphs nest deeper than the limit of ", kMostNesting, "; flatten its control flow"));
}

}  // namespace onnxfit
