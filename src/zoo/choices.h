// What a manifest can say of a model, and how one table's words overrule another's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnxfit/error.h"
#include "onnxfit/options.h"
#include "target/file/setting.h"

namespace onnxfit {

struct Choices {
  Options options;                   ///< Without a target.
  std::vector<std::string> targets;  ///< Each names one.
  std::optional<double> timeout;
  bool fits_none = false;                 ///< It is known not to fit any target,
  std::vector<std::string> does_not_fit;  ///< or these.
};

/// The keys that `choose` reads.
std::vector<std::string> choice_keys();

/// Each key of the table replaces what was chosen before. Throws InputError, with the file and the line.
void choose(const Setting& table, Choices& choices);

/// The command line has the last word: it adds to lists, and replaces the rest.
void overrule(const Options& given, Choices& choices);

/// The targets that this spelling means, with the paths among them taken from the manifest's folder.
std::vector<std::string> targets_in(const Setting& place, const std::string& spelling);

/// A path that is written in the manifest, as seen from the current folder.
std::string path_in(const Setting& place, const std::string& path);

/// Runs `read`, and gives any InputError the setting's file and line.
template <typename Read>
auto at_line(const Setting& place, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    place.fail(error.what());
  }
}

}  // namespace onnxfit
