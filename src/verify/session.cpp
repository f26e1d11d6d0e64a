#include "verify/session.h"

#include <algorithm>

#include "io/load.h"
#include "io/proto.h"
#include "opset/schema.h"
#include "support/text.h"
#include "verify/channel.h"
#include "verify/ort.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMiB = 1 << 20;

/// A program whose limits have grown with the model: its weights may be held several times over while loading.
Program sized_for(const Model& model) {
  std::int64_t bytes = 0;
  std::int64_t nodes = 0;
  const auto add_weights = [&](const Graph& graph) {
    for (const Value* weight : graph.initializers()) bytes += weight->facts.constant->byte_size();
  };
  add_weights(*model.graph);
  for_each_node(std::as_const(*model.graph), [&](const Node& node) {
    ++nodes;
    if (const auto* tensor = node.get<TensorPtr>("value")) bytes += (*tensor)->byte_size();
    for (const Graph* subgraph : node.subgraphs()) add_weights(*subgraph);
  });
  Program program;
  program.most_bytes += 4 * bytes;
  program.most_seconds += static_cast<int>(bytes / (8 * kMiB) + nodes / 200);
  program.threaded = bytes > 32 * kMiB;
  return program;
}

bool mentions(const std::string& message, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return message.find(phrase) != std::string::npos; });
}

/// Drops "/path/file.cc:52 void Function(int) condition was false. ", which means nothing to a user.
std::string without_source_location(std::string message) {
  constexpr std::string_view kEnd = " was false. ";
  const std::size_t end = message.find(kEnd);
  const std::size_t start = message.find(" /");
  if (end != std::string::npos && start < end) message.replace(start, end + kEnd.size() - start, " ");
  return message;
}

/// ONNX Runtime's error codes do not tell these apart, so its words must.
RunResult faulted(const std::string& message, Fault otherwise) {
  RunResult run{otherwise, without_source_location(join(split(message, '\n'), " "))};
  if (mentions(message,
               {"bad_alloc", "bad_array_new_length", "Failed to allocate", "Integer overflow", "size overflow"})) {
    run.fault = Fault::TooLarge;
  } else if (mentions(message, {"Could not find an implementation", "Failed to find kernel", "Kernel not found",
                                "is not a registered function/op", "NOT_IMPLEMENTED", "not implemented",
                                "Unsupported model IR version", "official released onnx opset versions",
                                "InsertedPrecisionFreeCast", "Batchwise recurrent", "Non per-tensor quantization"})) {
    run.fault = Fault::Unsupported;
  }
  return run;
}

/// Does a job against the clock, and sends the parent its outputs or its fault.
void answer(const platform::Channel& channel, const Program& program, Fault on_error,
            const std::function<Data()>& job) {
  RunResult run;
  platform::limit_time(program.most_seconds);
  try {
    run.outputs = job();
  } catch (const std::exception& error) {
    run = faulted(error.what(), on_error);
  }
  platform::limit_time(0);
  channel.write_number(static_cast<int>(run.fault));
  channel.write_text(run.message);
  write_data(channel, run.outputs);
}

void serve(const platform::Channel& channel, const Program& program) {
  platform::confine(program.most_bytes, program.threaded);
  std::optional<ort::LoadedModel> model;
  answer(channel, program, Fault::Invalid, [&] {
    model.emplace(program.path, program.bytes, program.threaded);
    return Data();
  });
  while (model) {
    Data inputs = read_data(channel);
    inputs.insert(program.weights.begin(), program.weights.end());
    answer(channel, program, Fault::BadRun, [&] { return model->run(inputs); });
  }
}

RunResult fault_of(const platform::Death& death, const Program& program) {
  using enum platform::Death::Cause;
  if (death.cause == OutOfTime)
    return {Fault::TooLarge, cat("it takes more than ", counted(program.most_seconds, "second"))};
  if (death.cause == Killed) return {Fault::TooLarge, "the machine ran out of memory"};
  return {Fault::Crash, cat("ONNX Runtime crashed (", death.words, ")")};
}

bool loads_opset(int opset) {
  const Model probe = parse_model_text(
      cat("<ir_version: 7, opset_import: [\"\": ", opset, "]> probe (float x) => (float y) { y = Neg(x) }"));
  try {
    const ort::LoadedModel loaded("", to_proto(probe).SerializeAsString(), false);
    return true;
  } catch (const ort::Error&) {
    return false;
  }
}

}  // namespace

Program Program::on_disk(const Model& model) {
  Program program = sized_for(model);
  program.path = model.path;
  return program;
}

Program Program::in_memory(const Model& model) {
  Program program = sized_for(model);
  program.bytes = to_proto(model).SerializeAsString();
  return program;
}

int newest_runnable_opset() {
  static const int newest = [] {
    int opset = ort::library().problem.empty() ? newest_opset() : 0;
    while (opset > 0 && !loads_opset(opset)) --opset;
    return opset;
  }();
  return newest;
}

Session::Session(Program program) : program_(std::move(program)) {
  // Asking here also builds ONNX Runtime's tables of ops and kernels once, for every child to inherit.
  if (newest_runnable_opset() == 0) {
    loaded_ = {Fault::Unsupported, ort::library().problem};
  } else {
    start();
  }
}

void Session::start() {
  child_.emplace("a process to run a model", [&](const platform::Channel& channel) { serve(channel, program_); });
  loaded_ = exchange(nullptr);
}

RunResult Session::exchange(const Data* inputs) {
  try {
    const platform::Channel& channel = child_->channel();
    if (inputs) write_data(channel, *inputs);
    RunResult run{static_cast<Fault>(channel.read_number()), channel.read_text(), read_data(channel)};
    if (run.fault == Fault::TooLarge) {
      run.message = cat("it needs more than the ", program_.most_bytes / kMiB, " MiB of memory that it may use");
    }
    return run;
  } catch (const platform::Channel::Closed&) {
    const platform::Death death = child_->stop();
    child_.reset();
    return fault_of(death, program_);
  }
}

RunResult Session::run(const Data& inputs) {
  if (loaded_.ok() && !child_) start();
  return loaded_.ok() ? exchange(&inputs) : loaded_;
}

RunResult run_model(const Model& model, const Data& inputs) { return Session(Program::in_memory(model)).run(inputs); }

}  // namespace onnxfit
