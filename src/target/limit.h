// One thing that a backend refuses, or gets wrong, about ops that it has.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "target/condition/condition.h"
#include "target/notation.h"

namespace onnxfit {

/// One of a limit's plain keys, for one slot or attribute.
struct Requirement {
  enum class Kind {
    Types,
    Rank,
    Stored,
    NotStored,
    BuildTime,
    StaticShape,
    Present,
    Absent,
    NotFeedingShape,
    NonNegative,
    AttributeValues,
    Written,
    NotWritten,
  };

  Kind kind = Kind::Types;
  Slot slot;
  Types types;
  Interval ranks;
  std::string attribute;
  Term allowed_values;
};

struct Limit {
  enum class Kind { Refused, Wrong, RunTime, Warning, Avoided };
  enum class Place { Input, Output, Initializer };
  static inline const std::vector<std::string> kKindNames = {"refused", "wrong", "run-time", "warning", "avoided"};
  static inline const std::vector<std::string> kPlaceNames = {"input", "output", "initializer"};

  /// True, false or unknown.
  Term is_hit(const Subject& subject) const;
  /// Whether fixing the model's input sizes may be the cure of a hit.
  bool hit_for_dynamic_size(const Subject& subject) const;

  std::string id;
  std::string message;
  Kind kind = Kind::Refused;
  std::vector<std::string> ops;  ///< Qualified. Empty means all, unless it has places.
  std::vector<std::string> except_ops;
  std::vector<Place> places;
  std::optional<Condition> when;
  std::vector<Requirement> requirements;
  std::string spelling;  ///< Its keys other than the lists of ops, as TOML that needs no named type sets.
};

}  // namespace onnxfit
