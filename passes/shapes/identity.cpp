#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement identity(Builder& /*b*/, const Match& node) { return node.input(0); }

}  // namespace

extern const Rule kIdentity = {
    .name = "identity",
    .ops = "Identity",
    .simplifies = true,
    .summary = "Drops an Identity.",
    .details = R"(
    Identity(x)  ->  x
)",
    .rewrite = identity,
};

}  // namespace onnxfit
