// Ops that are a Gather by positions which follow from their other input.
#include "passes/indexing/gather_at.h"

namespace onnxfit {
namespace {

Replacement reverse_sequence(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const int time = x.axis(node.integer("time_axis"));
  if (time > 1 || node.integer("batch_axis") != 1 - time) decline("its batch and time are not the first two axes");
  const Val steps = b.place(b.iota(b.dim(x, time)), time, 2);
  const Val lengths = b.place(node.input(1), 1 - time, 2);
  const Val from = b.promise(b.where(steps < lengths, lengths - 1 - steps, steps), {0, steps.range().max});
  const Val batch = b.place(b.iota(b.dim(x, 1 - time)), 1 - time, 2);
  return gather_at(b, x, 0, time == 0 ? Vals{from, batch} : Vals{batch, from});
}

Replacement compress(Builder& b, const Match& node) {
  const Val x = node.input(0);
  const Val positions = b.squeeze(b.op("NonZero", {node.input(1)}), {0});
  return b.gather(node.has("axis") ? x : b.merge(x, 0, x.rank()), positions, node.integer("axis", 0));
}

}  // namespace

extern const Rule kReverseSequence = {
    .name = "reverse-sequence",
    .ops = "ReverseSequence",
    .summary = "Gathers each step from its mirror image within its sequence.",
    .details = R"(
    ReverseSequence(x[T, B], n)  ->  x[Where(t < n, n - 1 - t, t), Range(B)]    with t = Range(T)[:, None]
)",
    .rewrite = reverse_sequence,
};

extern const Rule kCompress = {
    .name = "compress",
    .ops = "Compress",
    .summary = "Gathers the positions at which the condition holds.",
    .details = R"(
    Compress(x, [false, true, true])  ->  Gather(x, [1, 2])

A condition that is not constant needs NonZero.
)",
    .rewrite = compress,
};

}  // namespace onnxfit
