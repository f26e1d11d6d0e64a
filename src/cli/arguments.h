// The command line, read into plain data. No header includes CLI11, which is slow to compile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnxfit/options.h"
#include "onnxfit/report.h"

namespace onnxfit {

struct ReportFile {
  std::string path;
  Format format;
};

struct Shard {
  int index = 1;  ///< Counts from 1.
  int count = 1;
};

struct Arguments {
  /// What to do. Returns the exit code.
  int (*command)(const Arguments&) = nullptr;

  std::vector<std::string> models;  ///< For `merge`, reports.
  std::string manifest;
  std::string output;
  Options options;
  std::optional<std::uint64_t> seed;  ///< Set if it was given, since 0 overrules a manifest too.
  std::optional<int> jobs;
  std::optional<double> timeout;
  std::optional<Shard> shard;
  Format format = Format::Text;
  std::vector<ReportFile> reports;
  bool fixable_passes = false;
  bool verbose = false;
  std::string name;  ///< The target or the rule to explain.
  std::string help;  ///< The text that was asked for.
};

/// Throws InputError.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace onnxfit
