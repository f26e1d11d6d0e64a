#pragma once

namespace onnxfit {

class Target;

/// What a backend does with a model that it accepts. It makes no node legal or illegal.
struct Habits {
  bool float16 = false;          ///< It may compute in float16 where the model says float.
  bool plugins_for_ops = false;  ///< A plugin can stand in for a standard op that it lacks.
  bool sizes_at_build = false;   ///< It needs what decides a size when it builds the model.
  bool fast_math = false;        ///< It does not keep NaN and infinities apart from numbers.

  bool operator==(const Habits&) const = default;
};

const Habits& habits_of(const Target& target);

}  // namespace onnxfit
