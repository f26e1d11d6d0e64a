#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace onnxfit {

/// How two models are compared.
struct VerifyOptions {
  std::string data;            ///< Inputs, and perhaps expected outputs, to use besides generated ones.
  std::optional<double> rtol;  ///< By default, tolerances follow the element type and the output's scale.
  std::optional<double> atol;
  std::uint64_t seed = 0;
  bool required = false;  ///< Anything short of a full check is a failure.
};

/// The options of `convert` and `check`. Text fields are spelled as on the command line.
struct Options {
  std::string target;               ///< A name such as "tensorrt-7.2", or the path of a target file.
  std::vector<std::string> shapes;  ///< "x:1x3x224x224"
  std::vector<std::string> dims;    ///< "batch=1"
  std::optional<int> opset;         ///< Write this opset, not the one that the target would choose.
  bool assume_known_opset = false;  ///< Read an opset newer than we know as our newest.
  bool allow_retype = false;        ///< An input or output may change its element type.
  bool exact = false;               ///< Use no rule that approximates or needs an assumption.
  std::vector<std::string> allow_ops;
  std::vector<std::string> deny_ops;
  std::vector<std::string> disabled_rules;
  std::vector<std::string> tensors;  ///< "NAME:TYPE:SHAPE": what a plugin's output is.
  std::vector<std::string> inputs;   ///< "a,b": keep only the part of the graph that starts at these tensors,
  std::vector<std::string> outputs;  ///< and that ends at these.
  bool draw = false;                 ///< Keep a drawing of each graph in the report, which Format::Dot needs.
  bool partial = false;              ///< Save the best effort although blockers remain.
  bool verify = true;
  VerifyOptions verification;
  bool dequantize = false;  ///< Make a plain float model of a quantized one, even where the target could keep it.
  std::vector<std::string> values;  ///< "sr=16000" or "mask=@mask.npy": inputs that become constants.
  /// "warning", "assumption" or the code of one. A result that has it gives exit code 1, and is not saved.
  std::vector<std::string> fail_on;
  /// An output whose size depends on the data comes at its upper bound, and a new, last output counts its real rows.
  bool pad_outputs = false;
  std::optional<std::int64_t> max_rows;  ///< A bound on sizes that depend on the data, below that of the shapes.
  bool simplify = false;                 ///< Fold, merge and fuse nodes too, also in a model that fits.
  /// "float16" or "bfloat16": compute in that as much as keeps the error within `verification.rtol`, or else 0.01.
  std::string precision;
  std::vector<std::string> rules;  ///< Files of the user's own rules, besides any that the target file names.
};

}  // namespace onnxfit
