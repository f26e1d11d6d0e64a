#include "job/job.h"

#include <algorithm>
#include <cctype>
#include <mutex>

#include "analysis/analyse.h"
#include "io/load.h"
#include "job/rule_notes.h"
#include "opset/schema.h"
#include "options/overrides.h"
#include "options/precision_option.h"
#include "passes/rules.h"
#include "split/named_ends.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostNamesListed = 8;

void prepend(const std::vector<Note>& notes, std::vector<Note>& to) {
  to.insert(to.begin(), notes.begin(), notes.end());
}

/// A path that cannot be taken for an option.
std::string path_word(const std::string& path) { return shell_word(path.starts_with('-') ? "./" + path : path); }

/// No op has a comma in its name, so "A,B" is two.
std::vector<std::string> ops_in(const std::vector<std::string>& lists) {
  std::vector<std::string> ops;
  for (const std::string& list : lists) {
    const std::vector<std::string> items = split(list, ',');
    if (items.empty()) ops.push_back(list);  // The target refuses it.
    for (const std::string& item : items) ops.emplace_back(trimmed(item));
  }
  return ops;
}

}  // namespace

const Target& Targets::find(const std::string& name, bool strict) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (const auto found = found_.find(name); found != found_.end()) return found->second;
  Target target = Target::find(name);
  for (const std::string& op : ops_in(allowed_)) target.allow(op);
  for (const std::string& op : ops_in(denied_)) {
    if (strict || op_exists(Op::named(op)) || target.has_op(Op::named(op))) target.deny(op);
  }
  if (dequantize_) target.deny_quantization();
  return found_.emplace(name, std::move(target)).first->second;
}

void Job::trace(const std::string& line) const {
  if (listener->trace) listener->trace(line);
}

Model Job::load() const {
  if (source) return source();
  const auto choices = [](const Options& each) { return std::tie(each.tensors, each.inputs, each.outputs); };
  if (loaded && loaded->model.graph && choices(loaded->options) == choices(options)) return clone(loaded->model);
  Model model = load_model(path);
  Overrides(options).declare(model);
  user_rules->attach(model);
  if (takes_part()) return part_between(std::move(model), options.inputs, options.outputs);
  return model;
}

Model Job::load_edited() const {
  Model model = load();
  Overrides(options).edit(model);
  return model;
}

Fitted Job::attempt(const std::vector<Finding>* blockers) const {
  trace("rewriting in memory, as for: " + command());
  const Overrides overrides(options);
  Edits edits;
  std::vector<const UserRule*> on_trust;
  FitOptions fit_options;
  const auto load_and_edit = [&] {
    Model model = load();
    edits = overrides.edit(model);
    on_trust = rules_on_trust(*user_rules, model);
    if (edits.any() || source) forget_analysis(*model.graph);
    fit_options.blockers = !edits.any() && blockers && !blockers->empty() ? blockers : nullptr;
    return model;
  };
  fit_options.first_fit = is_trial;
  fit_options.opset = options.opset;
  fit_options.allow_retype = options.allow_retype;
  fit_options.pad_outputs = options.pad_outputs && !splits;  // The parts hand each other their tensors as they are.
  fit_options.max_rows = options.max_rows;
  fit_options.adds_plugins = !parse_precision(options.precision);  // That has to run the result.
  fit_options.exact = options.exact;
  fit_options.simplify = options.simplify && !is_trial;
  fit_options.sizes_fixed = !is_trial && !(options.shapes.empty() && options.dims.empty() && options.values.empty());
  constexpr int kFirstOpsetWithBFloatConv = 22;
  if (parse_precision(options.precision) == DataType::BFloat16 && target().takes_opset(kFirstOpsetWithBFloatConv))
    fit_options.wished_opset = kFirstOpsetWithBFloatConv;
  fit_options.disabled_rules = options.disabled_rules;
  fit_options.trace = listener->trace;
  Fitted fitted = fit(load_and_edit, target(), user_rules->ahead_of(all_rules()), fit_options);
  prepend(trust_taken(*user_rules, on_trust, fitted), fitted.assumptions);
  if (!edits.interface_changes.empty()) declare_static_outputs(fitted.model);
  fitted.changed = fitted.changed || edits.any() || fitted.model.path.empty();
  fitted.model.path = path;
  prepend(edits.interface_changes, fitted.interface_changes);
  prepend(edits.assumptions, fitted.assumptions);
  return fitted;
}

std::string Job::command() const {
  std::string line =
      cat("onnxfit ", splits ? "split " : "convert ", path_word(path), " --target ", path_word(options.target));
  const auto add = [&](std::string_view option, const std::vector<std::string>& values) {
    for (const std::string& value : values) line += cat(" ", option, " ", shell_word(value));
  };
  if (!output.empty() && output != default_output(path, target().name())) line += " -o " + path_word(output);
  add("--inputs", options.inputs);
  add("--outputs", options.outputs);
  add("--shape", options.shapes);
  add("--dim", options.dims);
  add("--value", options.values);
  if (options.opset) line += cat(" --opset ", *options.opset);
  if (options.assume_known_opset) line += " --assume-known-opset";
  if (options.allow_retype) line += " --allow-retype";
  if (options.exact) line += " --exact";
  if (options.simplify) line += " --simplify";
  if (const std::optional<DataType> half = parse_precision(options.precision)) line += cat(" --precision ", *half);
  if (options.dequantize) line += " --dequantize";
  if (options.pad_outputs && !splits) line += " --pad-outputs";
  if (options.max_rows) line += cat(" --max-rows ", *options.max_rows);
  add("--allow-op", options.allow_ops);
  add("--deny-op", options.deny_ops);
  for (const std::string& file : options.rules) line += " --rules " + path_word(file);
  add("--disable-rule", options.disabled_rules);
  add("--tensor", options.tensors);
  add("--fail-on", options.fail_on);
  const VerifyOptions& verification = options.verification;
  if (!options.verify) line += " --no-verify";
  if (!verification.data.empty()) line += " --data " + path_word(verification.data);
  if (verification.rtol) line += cat(" --rtol ", *verification.rtol);
  if (verification.atol) line += cat(" --atol ", *verification.atol);
  if (verification.seed != 0) line += cat(" --seed ", verification.seed);
  if (verification.required) line += " --require-verified";
  return line;
}

void check_names(const Job& job, const Model& model, ModelReport& report) {
  for (const std::string& complaint : Overrides(job.options).unknown_names(model)) {
    if (!job.in_batch) throw InputError(complaint);
    report.warnings.push_back({"unused-option", complaint});
  }
  if (!job.output.empty()) std::ranges::copy(model.guesses, std::back_inserter(report.warnings));
  if (!job.takes_part()) return;
  const auto names = [](const std::vector<Value*>& values) {
    std::vector<std::string> quoted;
    quoted.reserve(values.size());
    for (const Value* value : values) quoted.push_back(quote(value->name));
    return quoted.empty() ? "no input" : first_few(quoted, kMostNamesListed);
  };
  report.notes.push_back({"part", cat("This is about the part of the model from ", names(fed_inputs(*model.graph)),
                                      " to ", names(model.graph->outputs()), ".")});
}

std::string default_output(const std::string& path, const std::string& target) {
  constexpr std::string_view kExtension = ".onnx";
  // A target file can give itself any name, "../x" included.
  std::string infix = target;
  std::ranges::replace_if(
      infix, [](unsigned char letter) { return !std::isalnum(letter) && letter != '.' && letter != '_'; }, '-');
  return cat(path.substr(0, path.size() - (has_extension(path, kExtension) ? kExtension.size() : 0)), ".", infix,
             kExtension);
}

}  // namespace onnxfit
