// The built-in targets: which there are, and which of them a name means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "target/file/setting.h"
#include "target/notation.h"

namespace onnxfit {

/// A file in targets/ by its name ("tensorrt", "parts/onnxjs"), parsed on first use. Null if there is none.
const Setting* builtin_file(std::string_view name);

struct FamilyVersion {
  Version number;
  const Setting* layer;  ///< Its key is the version as spelled.
};
/// Lowest first. Empty unless it is a family's file.
std::vector<FamilyVersion> versions_in(const Setting& file);

/// The targets of one file in targets/, or of "opset", lowest version first.
std::vector<std::string> targets_of(std::string_view family);

struct Resolution {
  std::string name;
  std::string family;                 ///< The name of a file in targets/, or "opset".
  std::vector<std::string> versions;  ///< None for a single target, and several for what they all accept.
  std::string between;                ///< The version that was asked for, if it lies between two tables.
  std::string note;
  std::string warning;
};
/// Throws InputError.
Resolution resolve_name(std::string_view typed);

inline constexpr std::string_view kOpsetFamily = "opset";
inline constexpr int kOldestOpset = 7;

/// Whether it is the path of a target file, as opposed to a name.
bool looks_like_path(std::string_view text);

}  // namespace onnxfit
