#include "rewrite/builder.h"

namespace onnxfit {
namespace {

Replacement stft(Builder& b, const Match& node) {
  const Val signal = b.place(node.input(0), 0, 3);  // PyTorch leaves out the last axis of a real signal.
  const Val window = node.input(2);
  if (!window && !node.input(3)) decline("it has neither a window nor a frame length");
  const Val step = b.cast(node.input(1), DataType::Int64);
  const std::int64_t length = window ? window.size(0) : node.input(3).ints("its frame length").at(0);

  const Val starts = b.iota((b.dim(signal, 1) - length) / step + 1) * step;
  const Val frames = b.gather(signal, b.unsqueeze(starts, {1}) + b.iota(length), 1);
  const Val weighted = window ? frames * b.unsqueeze(window, {1}) : frames;
  return b.op("DFT", {weighted}, {{"onesided", node.integer("onesided")}});
}

}  // namespace

extern const Rule kStft = {
    .name = "stft",
    .ops = "STFT",
    .fidelity = Fidelity::Rounding,
    .in_float32 = true,
    .summary = "Gathers the frames, and transforms each.",
    .details = R"(
    STFT(signal, step, window)  ->  DFT(Gather(signal, starts + [0, 1, ..., length - 1]) * window)
)",
    .rewrite = stft,
};

}  // namespace onnxfit
