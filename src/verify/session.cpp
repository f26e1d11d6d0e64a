#include "verify/session.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>

#include "io/load.h"
#include "io/proto.h"
#include "onnxfit/error.h"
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

/// Cuts the child off from the parent's signal handlers and terminal, and caps its memory.
void confine(const Program& program) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);

  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit memory{};
  getrlimit(RLIMIT_AS, &memory);
  // Every thread reserves addresses for a stack and a heap that it hardly touches.
  const std::int64_t reserved = program.threaded ? sysconf(_SC_NPROCESSORS_ONLN) * 128 * kMiB : 0;
  memory.rlim_cur = std::min<rlim_t>(memory.rlim_cur, pages * sysconf(_SC_PAGESIZE) + reserved + program.most_bytes);
  setrlimit(RLIMIT_AS, &memory);
}

/// Does a job against the clock, and sends the parent its outputs or its fault.
void answer(Channel& channel, const Program& program, Fault on_error, const std::function<Data()>& job) {
  RunResult run;
  alarm(program.most_seconds);
  try {
    run.outputs = job();
  } catch (const std::exception& error) {
    run = faulted(error.what(), on_error);
  }
  alarm(0);
  channel.write_number(static_cast<int>(run.fault));
  channel.write_text(run.message);
  channel.write_data(run.outputs);
}

[[noreturn]] void serve(int descriptor, const Program& program) {
  try {
    confine(program);
    Channel channel(descriptor);
    std::optional<ort::LoadedModel> model;
    answer(channel, program, Fault::Invalid, [&] {
      model.emplace(program.path, program.bytes, program.threaded);
      return Data();
    });
    while (model) {
      Data inputs = channel.read_data();
      inputs.insert(program.weights.begin(), program.weights.end());
      answer(channel, program, Fault::BadRun, [&] { return model->run(inputs); });
    }
  } catch (...) {
    _exit(1);  // Nothing may unwind into the copy of the parent's stack.
  }
  _exit(0);
}

RunResult cause_of_death(int status, const Program& program) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGALRM) return {Fault::TooLarge, cat("it takes more than ", counted(program.most_seconds, "second"))};
  if (signal == SIGKILL) return {Fault::TooLarge, "the machine ran out of memory"};
  return {Fault::Crash, cat("ONNX Runtime crashed (", signal != 0 ? strsignal(signal) : "it exited", ")")};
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

Session::~Session() { stop(); }

void Session::start() {
  const auto failure = [] { return SystemError(cat("cannot start a process to run a model: ", std::strerror(errno))); };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw failure();
  channel_ = std::make_unique<Channel>(ends[0]);
  child_ = fork();
  if (child_ == 0) {
    channel_.reset();
    serve(ends[1], program_);
  }
  close(ends[1]);
  if (child_ < 0) throw failure();
  loaded_ = exchange(nullptr);
}

int Session::stop() {
  int status = 0;
  if (child_ > 0) {
    kill(child_, SIGKILL);
    while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
    }
  }
  child_ = 0;
  channel_.reset();
  return status;
}

RunResult Session::exchange(const Data* inputs) {
  try {
    if (inputs) channel_->write_data(*inputs);
    RunResult run{static_cast<Fault>(channel_->read_number()), channel_->read_text(), channel_->read_data()};
    if (run.fault == Fault::TooLarge) {
      run.message = cat("it needs more than the ", program_.most_bytes / kMiB, " MiB of memory that it may use");
    }
    return run;
  } catch (const Channel::Closed&) {
    return cause_of_death(stop(), program_);
  }
}

RunResult Session::run(const Data& inputs) {
  if (loaded_.ok() && !channel_) start();
  return loaded_.ok() ? exchange(&inputs) : loaded_;
}

RunResult run_model(const Model& model, const Data& inputs) { return Session(Program::in_memory(model)).run(inputs); }

}  // namespace onnxfit
