#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/commands.h"
#include "cli/completions.h"
#include "cli/console.h"
#include "cli/numbers.h"
#include "onnxfit/error.h"
#include "support/text.h"
#include "support/wording.h"

namespace onnxfit {
namespace {

constexpr int kOptionColumn = 37;
constexpr int kDescriptionColumn = 63;

constexpr const char* kFooter = R"(Examples:
  onnxfit check model.onnx --target tensorrt-8.2
  onnxfit convert model.onnx --target tensorrt-8.2
  onnxfit convert --help

Exit codes: 0 fits, 1 does not fit, 2 wrong usage or an unreadable model,
3 the numbers differ, 4 onnxfit or the machine failed.)";

constexpr const char* kConvertFooter = R"(Examples:
  onnxfit convert model.onnx --target tensorrt-7.2
  onnxfit convert bert.onnx --target onnxjs --shape input_ids:1x32 --allow-retype -o web.onnx
  onnxfit convert zoo --target jetpack-4.6 -o fitted --report summary.md
  onnxfit convert --manifest zoo.toml --shard 2/8 --timeout 600 --report shard-2.json)";

constexpr const char* kCheckFooter = R"(Examples:
  onnxfit check model.onnx --target tensorrt-7.2
  onnxfit check model.onnx --target 'tensorrt-*'
  onnxfit check zoo --target onnxjs,ort-1.7 --fail-on unfixable --report results.xml
  onnxfit check --manifest zoo.toml --jobs 4)";

constexpr const char* kSplitFooter = R"(Examples:
  onnxfit split detector.onnx --target tensorrt-8.0 -o parts
  onnxfit split detector.onnx --target tensorrt-8.0 -o parts --report cut.dot)";

constexpr const char* kVerifyFooter = R"(Examples:
  onnxfit verify model.onnx model.onnxjs.onnx
  onnxfit verify model.onnx optimized.onnx --data samples --rtol 1e-2)";

constexpr const char* kMergeFooter = R"(Examples:
  onnxfit merge shard-*.json
  onnxfit merge shard-*.json --format markdown --report zoo.json --report zoo.xml)";

constexpr const char* kTargetsFooter = R"(Examples:
  onnxfit targets
  onnxfit targets tensorrt-8.2 > my-board.toml)";

constexpr const char* kRulesFooter = R"(Examples:
  onnxfit rules
  onnxfit rules gather-nd)";

Format format_of_file(const std::string& path) {
  const std::map<std::string, Format> by_extension = {{".txt", Format::Text},
                                                      {".json", Format::Json},
                                                      {".md", Format::Markdown},
                                                      {".xml", Format::JUnit},
                                                      {".dot", Format::Dot}};
  for (const auto& [extension, format] : by_extension) {
    if (has_extension(path, extension)) return format;
  }
  throw InputError(
      cat("--report ", path, ": the name must end in .txt, .json, .md, .xml or .dot, which gives the format"));
}

/// A manifest takes the place of the models, and may take that of the target.
void check_sources(const Arguments& arguments, std::string_view command) {
  const std::string see_help = cat("; see `onnxfit ", command, " --help`");
  if (!arguments.manifest.empty()) {
    if (arguments.models.empty()) return;
    throw InputError(cat(arguments.models.front(), ": with --manifest, models are listed in the manifest", see_help));
  }
  if (arguments.models.empty()) throw InputError("MODEL or --manifest is required" + see_help);
  if (const std::string& first = arguments.models.front(); has_extension(first, ".toml")) {
    throw InputError(cat(first, " is not a model; give a manifest with --manifest, or a target file with --target"));
  }
  if (arguments.options.target.empty()) throw InputError("--target is required" + see_help);
}

void refuse_report_over_index(const Arguments& arguments) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto place = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path, ignored), ignored); };
  for (const ReportFile& report : arguments.reports) {
    if (place(report.path) != place(fs::path(arguments.output) / "split.json")) continue;
    throw InputError(cat("--report ", report.path, ": `split` lists its parts in that file; choose another name"));
  }
}

int print_help(const Arguments& arguments) {
  print(arguments.help);
  return 0;
}

class Parser {
 public:
  Parser() {
    app_.footer(kFooter);
    app_.require_subcommand(0, 1);
    const std::shared_ptr<CLI::FormatterBase> formatter = app_.get_formatter();
    formatter->column_width(kOptionColumn);
    formatter->right_column_width(kDescriptionColumn);
    formatter->enable_footer_formatting(false);
    app_.add_flag_callback(
        "--version", [this] { arguments_.command = run_version; },
        "Print our version, and those of ONNX and ONNX Runtime");
    declare_convert();
    declare_check();
    declare_split();
    declare_verify();
    declare_merge();
    declare_listings();
  }

  Arguments parse(int argc, const char* const* argv) {
    if (argc > 2 && argv[1] == kCompleteCommand) {
      return {.command = print_help, .help = completions(app_, {argv + 2, argv + argc})};
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return {.command = print_help, .help = app_.help()};
    } catch (const CLI::ParseError& error) {
      throw InputError(explain(error));
    }
    if (!arguments_.command) throw InputError("no command was given; `onnxfit --help` lists them, with examples");
    arguments_.options.draw = arguments_.format == Format::Dot ||
                              std::ranges::count(arguments_.reports, Format::Dot, &ReportFile::format) > 0;
    if (arguments_.command == run_convert) check_sources(arguments_, "convert");
    if (arguments_.command == run_check) check_sources(arguments_, "check");
    const Options& options = arguments_.options;
    if (arguments_.command == run_check && !options.verification.data.empty() && options.precision.empty())
      throw InputError("--data: `check` runs the model only for --fp16 or --precision; add one, or leave --data out");
    if (arguments_.command == run_split) refuse_report_over_index(arguments_);
    if (arguments_.command == run_merge && arguments_.options.draw) {
      throw InputError("merge cannot write a .dot file: JSON reports hold no drawing");
    }
    return arguments_;
  }

 private:
  CLI::App& add_command(const char* name, int (*run)(const Arguments&), const char* description, const char* footer) {
    CLI::App& command = *app_.add_subcommand(name, description);
    command.footer(footer)->callback([this, run] { arguments_.command = run; });
    return command;
  }

  /// An option that takes one value each time, so that it cannot swallow the model's path.
  static CLI::Option* add_list(CLI::App& command, const char* name, const char* value, std::vector<std::string>& into,
                               const char* description) {
    return command.add_option(name, into, description)->option_text(value)->allow_extra_args(false);
  }

  /// An option whose one value `take` reads. An empty one, as an unset variable gives it, is refused.
  static CLI::Option* add_value(CLI::App& command, const char* name, const char* value, const char* description,
                                const std::function<void(const std::string&)>& take) {
    const auto read = [=](const std::string& text) {
      if (text.empty()) throw InputError(cat(split(name, ',').back(), " is empty; give it a value, or leave it out"));
      take(text);
    };
    return command.add_option_function<std::string>(name, read, description)->option_text(value);
  }

  void declare_convert() {
    CLI::App& command = add_command("convert", run_convert,
                                    "Rewrite a model for a target, check it, verify it and save it", kConvertFooter);
    add_models(command, "A name such as tensorrt-7.2 or onnxjs, or a target file");
    add_value(command, "-o,--output", "OUT",
              "A file ending in .onnx, or a folder. By default NAME.TARGET.onnx, beside the model",
              [this](const std::string& text) { arguments_.output = text; });
    command.add_flag("--partial", arguments_.options.partial, "Save the best effort although blockers remain");
    add_rewriting(command);
    add_optional_verification(command);
    add_zoo(command);
    add_reporting(command);
  }

  void declare_check() {
    CLI::App& command =
        add_command("check", run_check, "List what a target refuses, and whether convert removes it", kCheckFooter);
    add_models(command, "A name or a target file; several as a,b,c or 'tensorrt-*' or all");
    add_rewriting(command);
    add_data(command, "Inputs for --precision: test_data_set_N/input_i.pb, .npy or .npz");
    add_zoo(command);
    add_reporting(command);
  }

  void declare_split() {
    CLI::App& command =
        add_command("split", run_split, "Cut a model into the part that fits a target, and the rest", kSplitFooter);
    command.add_option("MODEL", arguments_.models, "An ONNX file")->required()->expected(1)->option_text(" ");
    add_target(command, "A name such as tensorrt-7.2 or onnxjs, or a target file")->required();
    command.add_option("-o,--output", arguments_.output, "The folder for the parts and split.json")
        ->required()
        ->option_text("DIR");
    add_rewriting(command);
    add_optional_verification(command);
    add_reporting(command);
  }

  void declare_verify() {
    CLI::App& command =
        add_command("verify", run_verify, "Run two models on the same inputs and compare them", kVerifyFooter);
    command.add_option("MODELS", arguments_.models, "The original, and the one to compare with it")
        ->required()
        ->expected(2)
        ->option_text("A B");
    add_list(command, "--value", "NAME=V[,V...]", arguments_.options.values, "Give an input this value in every run");
    add_rule_files(command, "Run the custom ops of both models as the rules in this file define them");
    add_verification(command);
    add_reporting(command);
  }

  void declare_merge() {
    CLI::App& command = add_command("merge", run_merge, "Make one report of the JSON reports of shards", kMergeFooter);
    command.add_option("REPORT", arguments_.models, "JSON reports, in any order")->required()->option_text("...");
    add_format(command, {"text", "json", "markdown", "junit"});
    add_report_files(command, "Write the report to a .txt, .json, .md or .xml file too");
  }

  void declare_listings() {
    CLI::App& targets = add_command("targets", run_targets, "List the targets, or print one as a file to copy and edit",
                                    kTargetsFooter);
    targets.add_option("TARGET", arguments_.name, "A name or a target file")->option_text(" ");
    add_format(targets, {"text", "json", "markdown"});
    CLI::App& rules = add_command("rules", run_rules, "List the rewrite rules, or explain one", kRulesFooter);
    rules.add_option("RULE", arguments_.name, "A rule's name")->option_text(" ");
    add_rule_files(rules, "Check the rules in this file, and list them too");
    add_format(rules, {"text", "json", "markdown"});
  }

  void add_rule_files(CLI::App& command, const char* description) {
    add_list(command, "--rules", "FILE", arguments_.options.rules, description);
  }

  void add_models(CLI::App& command, const char* targets) {
    command.add_option("MODEL", arguments_.models, "ONNX files, or folders of them")->option_text("...");
    add_target(command, targets);
  }

  CLI::Option* add_target(CLI::App& command, const char* targets) {
    return command.add_option("-t,--target", arguments_.options.target, cat(targets, ". See `onnxfit targets`"))
        ->option_text("TARGET");
  }

  void add_rewriting(CLI::App& command) {
    Options& options = arguments_.options;
    command.option_defaults()->group("REWRITING");
    add_list(command, "--shape", "NAME:SIZES", options.shapes, "Fix an input's sizes, as in x:1x3x224x224");
    add_list(command, "--dim", "NAME=SIZE", options.dims, "Fix a named size everywhere, as in batch=1");
    add_list(command, "--value", "NAME=V[,V...]", options.values,
             "Make an input a constant, as in sr=16000 or mask=@mask.npy");
    add_list(command, "--inputs", "A,B", options.inputs,
             "Keep only the part of the graph that starts at these tensors");
    add_list(command, "--outputs", "C,D", options.outputs,
             "Keep only the part of the graph that ends at these tensors");
    add_value(command, "--opset", "N", "Write this opset, not the one that the target would choose",
              [&options](const std::string& text) { options.opset = parse_opset(text); });
    command.add_flag("--allow-retype", options.allow_retype, "An input or output may change its element type");
    if (command.get_name() != "split") {
      command.add_flag("--pad-outputs", options.pad_outputs,
                       "Give an output whose size depends on the data at its bound, with a count");
    }
    add_value(command, "--max-rows", "N", "Assume that no size that depends on the data is above N",
              [&options](const std::string& text) { options.max_rows = parse_max_rows(text); });
    command.add_flag("--simplify", options.simplify, "Fold, merge and fuse nodes too, also in a model that fits");
    if (command.get_name() != "split") add_precision(command);
    command.add_flag("--exact", options.exact, "Use no rule that approximates or needs an assumption");
    command.add_flag("--dequantize", options.dequantize, "Make a plain float model of a quantized one");
    add_list(command, "--allow-op", "[DOMAIN::]OP", options.allow_ops, "Keep this op: you have a plugin for it");
    add_list(command, "--deny-op", "[DOMAIN::]OP", options.deny_ops, "Rewrite this op although the target takes it");
    add_rule_files(command, "Use your own rules too: functions in ONNX's text syntax");
    add_list(command, "--disable-rule", "RULE", options.disabled_rules, "Do without this rule");
    add_list(command, "--tensor", "NAME:TYPE:SIZES", options.tensors,
             "Say what a plugin gives, as in boxes:float:1x100x4");
    command.add_flag("--assume-known-opset", options.assume_known_opset,
                     "Read an opset newer than we know as our newest");
  }

  void add_precision(CLI::App& command) {
    std::string& precision = arguments_.options.precision;
    const char* description = command.get_name() == "check"
                                  ? "Run the model, and name the tensors that would overflow float16 or bfloat16"
                                  : "Compute in float16 or bfloat16 as much as is safe";
    CLI::Option* named = add_value(command, "--precision", "TYPE", description,
                                   [&precision](const std::string& text) { precision = text; });
    named->type_name("{float16,bfloat16}");
    command.add_flag_callback(
               "--fp16", [&precision] { precision = "float16"; }, "The same as --precision float16")
        ->excludes(named);
  }

  void add_data(CLI::App& command, const char* description) {
    add_value(command, "--data", "PATH", description,
              [this](const std::string& text) { arguments_.options.verification.data = text; });
  }

  void add_verification(CLI::App& command) {
    VerifyOptions& options = arguments_.options.verification;
    command.option_defaults()->group("VERIFICATION");
    add_data(command, "Inputs and expected outputs: test_data_set_N/input_i.pb, .npy or .npz");
    add_value(command, "--rtol", "X", "Relative tolerance. By default it follows the element type",
              [&options](const std::string& text) { options.rtol = parse_tolerance("--rtol", text); });
    add_value(command, "--atol", "X", "Absolute tolerance. By default it follows the output's scale",
              [&options](const std::string& text) { options.atol = parse_tolerance("--atol", text); });
    add_value(command, "--seed", "N", "Seed for the generated inputs",
              [&options, this](const std::string& text) { arguments_.seed = options.seed = parse_seed(text); });
    command.add_flag("--require-verified", options.required, "Fail unless all of the model was verified");
  }

  void add_optional_verification(CLI::App& command) {
    add_verification(command);
    command.add_flag_callback("--no-verify", [this] { arguments_.options.verify = false; }, "Do not run the models");
  }

  void add_zoo(CLI::App& command) {
    command.option_defaults()->group("MANY MODELS");
    add_value(command, "--manifest", "FILE", "Take the models, their targets and their options from a TOML file",
              [this](const std::string& text) { arguments_.manifest = text; });
    add_value(command, "-j,--jobs", "N", "Models at a time. By default, the cores that may be used",
              [this](const std::string& text) { arguments_.jobs = parse_jobs(text); });
    add_value(command, "--timeout", "SECONDS", "Give up on a model after this long",
              [this](const std::string& text) { arguments_.timeout = parse_timeout(text); });
    add_value(command, "--shard", "I/N", "Do only part I of N, counting from 1. See `onnxfit merge`",
              [this](const std::string& text) { arguments_.shard = parse_shard(text); });
  }

  void add_report_files(CLI::App& command, const char* description) {
    add_list(command, "--report", "FILE", report_paths_, description)->each([this](const std::string& path) {
      arguments_.reports.push_back({path, format_of_file(path)});
    });
  }

  void add_reporting(CLI::App& command) {
    command.option_defaults()->group("REPORT");
    add_format(command, {"text", "json", "markdown", "junit", "dot"});
    add_report_files(command, "Write the report to a .txt, .json, .md, .xml or .dot file too");
    add_fail_on(command);
    command.add_flag("-v,--verbose", arguments_.verbose, "Trace each step on standard error");
  }

  void add_fail_on(CLI::App& command) {
    const bool checks = command.get_name() == "check";
    const auto take = [this, checks](const std::string& list) {
      const std::vector<std::string> words = split(list, ',');
      if (words.empty()) throw InputError("--fail-on is empty; give it a value, or leave it out");
      for (const std::string& word : words) {
        if (checks && (word == "any" || word == "unfixable")) {
          arguments_.fixable_passes = word == "unfixable";
        } else {
          arguments_.options.fail_on.push_back(word);
        }
      }
    };
    add_list(command, "--fail-on", "WHAT", fail_on_,
             checks ? "Exit with 1 on a warning, an assumption, or one with this code. With unfixable, exit with 0 for "
                      "what convert would fix"
                    : "Exit with 1 on a warning, an assumption, or one with this code")
        ->type_name(checks ? "{any,unfixable,warning,assumption}" : "{warning,assumption}")
        ->each(take);
  }

  void add_format(CLI::App& command, const std::vector<std::string>& names) {
    const auto choose = [this](const std::string& name) {
      const std::map<std::string, Format> formats = {{"text", Format::Text},
                                                     {"json", Format::Json},
                                                     {"markdown", Format::Markdown},
                                                     {"junit", Format::JUnit},
                                                     {"dot", Format::Dot}};
      arguments_.format = formats.at(name);
    };
    command.add_option_function<std::string>("--format", choose, cat("Of standard output: ", join(names)))
        ->check(CLI::IsMember(names))
        ->option_text("FORMAT");
  }

  /// A word that was not understood says more than what is missing for want of it.
  std::string explain(const CLI::ParseError& error) const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const CLI::App& command = chosen.empty() ? app_ : *chosen.front();
    const std::string see_help = cat("see `onnxfit ", chosen.empty() ? "" : command.get_name() + " ", "--help`");
    const std::vector<std::string> stray = app_.remaining(true);
    if (stray.empty()) return cat(error.what(), "; ", see_help);
    std::vector<std::string> known;
    for (const CLI::App* each : command.get_subcommands({})) known.push_back(each->get_name());
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    const std::string word = stray.front().substr(0, stray.front().find('='));
    const std::string hint = did_you_mean(word, known);
    const char* kind = chosen.empty() ? "unknown command " : "unexpected argument ";
    return cat(word.starts_with('-') ? "unknown option " : kind, quote(word), "; ", hint.empty() ? see_help : hint);
  }

  CLI::App app_{"Makes an ONNX model fit the backend that has to run it.", "onnxfit"};
  Arguments arguments_;
  std::vector<std::string> report_paths_;
  std::vector<std::string> fail_on_;
};

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) { return Parser().parse(argc, argv); }

}  // namespace onnxfit
