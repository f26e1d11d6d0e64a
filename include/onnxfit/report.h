// What a command found, and how to print it. Codes are stable across releases; messages are not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "onnxfit/note.h"
#include "onnxfit/verification.h"

namespace onnxfit {

enum class Status {
  Fits,
  Fixable,  ///< From `check` only: it does not fit as it is, and `convert` would make it.
  DoesNotFit,
  Mismatch,  ///< The numbers differ, or a full verification was required and was not possible.
  BadInput,  ///< The model cannot be read, or an option does not suit it.
  Failed,    ///< We or the machine failed.
};

/// One thing in a model that the target refuses, or would compute wrongly.
struct Blocker {
  std::string code;
  std::string message;  ///< A sentence without the node's name, so that equal causes have equal messages.
  std::string op;       ///< Empty if it is about `tensor`, or about the model as a whole.
  std::string domain;
  std::string node;
  int node_index = -1;                  ///< Tells nodes of one name apart: they are numbered in running order.
  std::vector<std::string> graph_path;  ///< The way into a subgraph, each step as "NODE/ATTRIBUTE".
  std::string tensor;                   ///< The input, output or initializer that it is about, if any.
  bool silently_wrong = false;          ///< The backend accepts this, and computes something else.
  bool after_rewriting = false;         ///< The input model does not have it: it came up on the way to the target.
  int follows = -1;                     ///< The index of a blocked node of which this blocker is only an effect.
  std::string accepted_from;            ///< The first later version of the backend that takes it as it is.

  bool fixable = false;            ///< Whether `convert`, with the same options, removes it.
  std::vector<std::string> rules;  ///< If so, by which rules, and under what assumptions.
  std::vector<Note> assumptions;
  std::string reason;  ///< If not, why not. If it takes no rule, how.
};

struct Rewrite {
  std::string rule;
  int count = 0;
};

/// Something that the user can do next.
struct Step {
  std::string code;
  std::string message;
  std::string command;  ///< For a POSIX shell. May be empty.
};

struct Outline {
  std::int64_t nodes = 0;
  int opset = 0;
  std::int64_t quantized_layers = 0;  ///< The convolutions, matrix products and the like that can run in integers.
};

/// One of the models that a model is cut into.
struct Part {
  std::string file;   ///< Empty if the cut is only proposed.
  bool fits = false;  ///< It is for the target. Any other part is plain ONNX, for ONNX Runtime.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::int64_t nodes = 0;
  double work = 0;         ///< Its estimated share of the model's arithmetic, from 0 to 1.
  bool work_known = true;  ///< If not, that share depends on sizes which only a run would show, and is a mere guess.
};

/// A node of a mixed-precision model that computes in float32.
struct FloatNode {
  std::string node;
  std::string op;
  std::string code;     ///< Why: "overflow", "vanishes", "indices", "accuracy" and others.
  std::string message;  ///< The same in words, without the node's name.
};

/// What `Options::precision` made of a model.
struct MixedPrecision {
  std::string type;
  double work = 0;   ///< The share of the estimated work on floats that is done in that type, from 0 to 1.
  double error = 0;  ///< The largest of any output on the measured inputs, as a share of that output's norm.
  std::vector<FloatNode> in_float32;
};

/// The outcome for one model and one target.
struct ModelReport {
  std::string path;
  std::string compared_with;    ///< From `verify` only, which has no target: the second model.
  std::string target;           ///< What the name that was given resolved to.
  std::string evidence;         ///< How the target's table was made: "measured" or "source".
  std::string evidence_phrase;  ///< The same in words: "going by its parser's source".
  Status status = Status::Failed;
  std::string error;
  std::string output;             ///< The file that was written, if any.
  bool known_not_to_fit = false;  ///< Set it to swap exit codes 0 and 1, so that only a change is a failure.

  std::vector<Blocker> blockers;
  std::optional<Outline> before;
  std::optional<Outline> after;  ///< None if the model is unchanged.
  /// For `check`, these four say what `convert` would do.
  std::vector<Rewrite> rewrites;
  std::vector<Note> assumptions;
  std::vector<Note> warnings;
  std::vector<Note> interface_changes;
  std::vector<Note> notes;  ///< Worth knowing, and no cause for worry.
  std::vector<Step> next_steps;
  Verification verification;
  std::vector<Part> parts;  ///< In running order: the cut that was made, or that is proposed for what does not fit.
  std::string drawing;      ///< The graph in Graphviz's language, if `Options::draw` was set.
  std::optional<double>
      work_ratio;  ///< The result's estimated work over the original's. None unless rules made it fit.
  std::vector<std::string> failed_on;  ///< The codes that `Options::fail_on` found. Any makes the exit code 1.
  std::optional<MixedPrecision> precision;
};

enum class Command { Convert, Check, Verify, Split };

struct Report {
  Command command = Command::Check;
  std::string tool_version;
  std::vector<ModelReport> models;  ///< By model, and then by target.
  bool fixable_passes = false;      ///< Set it to count what `convert` would fix as a success.
};

/// 0 fits, 1 does not fit or has `failed_on`, 2 bad input, 3 the numbers differ or are not verified as required, 4 we
/// failed.
int exit_code(const Report& report, const ModelReport& model);
/// The highest of its models' codes.
int exit_code(const Report& report);

enum class Format { Text, Json, Markdown, JUnit, Dot };

/// How Format::Text is laid out.
struct TextStyle {
  bool colour = false;
  int width = 0;  ///< 0 leaves lines unwrapped.
};

std::string render(const Report& report, Format format, const TextStyle& style = {});

}  // namespace onnxfit
