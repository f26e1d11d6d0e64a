// One model, one target and the options: what the flow, the advice and `split` work on.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "onnxfit/onnxfit.h"
#include "rewrite/fit.h"
#include "target/target.h"
#include "user_rules/user_rules.h"

namespace onnxfit {

/// The targets of one run, each read once, with --allow-op, --deny-op and --dequantize applied.
class Targets {
 public:
  explicit Targets(const Options& options)
      : allowed_(options.allow_ops), denied_(options.deny_ops), dequantize_(options.dequantize) {}

  /// One that the user named. Throws InputError.
  const Target& requested(const std::string& name) { return find(name, true); }
  /// A built-in one that we look at to give advice. It need not know the plugins that the user denied.
  const Target& related(const std::string& name) { return find(name, false); }

 private:
  const Target& find(const std::string& name, bool strict);

  std::vector<std::string> allowed_;
  std::vector<std::string> denied_;
  bool dequantize_;
  std::map<std::string, Target> found_;
};

/// What `Job::load` gave for some options. The model may have been analysed since, but not edited.
struct Loaded {
  const Model& model;
  Options options;
};

struct Job {
  const Target& target() const { return targets->requested(options.target); }
  void trace(const std::string& line) const;

  /// Whether --inputs or --outputs keep only a part of the model.
  bool takes_part() const { return !options.inputs.empty() || !options.outputs.empty(); }

  /// The model as its file has it, or the part of it that was asked for, which has no `path`.
  Model load() const;
  /// The model as the options would have it.
  Model load_edited() const;
  /// Rewrites a fresh copy in memory. What the options changed counts among the changes.
  /// `blockers` are those of the model as `load` gives it, if the caller knows them.
  Fitted attempt(const std::vector<Finding>* blockers = nullptr) const;
  /// The line that runs this job.
  std::string command() const;

  std::string path;
  Options options;        ///< With one target.
  std::string output;     ///< Where `convert` writes. Empty for `check`.
  bool in_batch = false;  ///< The options are meant for other models too.
  Targets* targets = nullptr;
  const Listener* listener = nullptr;
  bool may_replace_input = false;  ///< The user named the output's very file, and not just a folder.
  std::string output_mark;         ///< If set, this file marks the output's folder for later searches to pass over.
  std::vector<Note> warnings;      ///< What planning has to add to its report.
  bool splits = false;             ///< It is `split`, and `output` is a folder.
  bool is_trial = false;           ///< It is run only to see whether the model would fit.
  std::shared_ptr<const Loaded> loaded;  ///< If it suits the options, `load` clones it instead of reading the file.
  std::function<Model()> source;         ///< If set, it gives the model in place of the file.
  /// Those that the options name, and then those of the target that was asked for.
  std::shared_ptr<const UserRules> user_rules = std::make_shared<const UserRules>();
};

/// Throws InputError for an option that names nothing in the job's loaded model; in a batch, warns of it. Notes which
/// part of the model the report is about, if not all, and warns of what loading had to guess.
void check_names(const Job& job, const Model& model, ModelReport& report);

/// NAME.TARGET.onnx, beside the model.
std::string default_output(const std::string& path, const std::string& target);

}  // namespace onnxfit
