#include "verify/verify.h"

#include "support/text.h"
#include "verify/compare.h"
#include "verify/ort.h"
#include "verify/session.h"

namespace onnxfit {
namespace {

Data small_inputs(const Model& model, const Model& sized) {
  Data inputs;
  for (const Value* input : fed_inputs(*model.graph)) {
    Facts facts = input->facts;
    for (const Value* twin : fed_inputs(*sized.graph)) {
      if (twin->name == input->name) facts.shape = twin->facts.shape;
    }
    Ints dims;
    for (const Dim& dim : facts.shape.value_or(Shape())) dims.push_back(dim.value().value_or(2));
    const std::int64_t count = element_count(dims).value_or(-1);
    if (!is_plain(facts.type) || count < 0 || count > 1 << 26) continue;
    Ints values(count);
    for (std::int64_t i = 0; i < count; ++i) values[i] = i % 3 % 2;
    inputs[input->name] = Tensor::of_ints(facts.type, dims, values);
  }
  return inputs;
}

}  // namespace

Verification verify_models(const Model& original, const Model& rewritten, const VerifyOptions& options,
                           const std::vector<Note>& /*assumptions*/) {
  using enum Verification::Status;
  const RunResult expected = Session(Program::on_disk(original)).run(small_inputs(original, rewritten));
  if (!expected.ok()) return {Skipped, cat("the original does not run: ", expected.message)};
  const RunResult actual = Session(Program::on_disk(rewritten)).run(small_inputs(rewritten, rewritten));
  if (!actual.ok()) return {actual.fault == Fault::Unsupported ? Skipped : Failed, actual.message};
  const auto found = difference(expected.outputs, actual.outputs, {options.rtol, options.atol});
  return found ? Verification{Failed, *found} : Verification{Passed, "same numbers on ONNX Runtime"};
}

std::string onnxruntime_version() { return ort::library().version; }

}  // namespace onnxfit
