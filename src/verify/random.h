#pragma once

#include <cstdint>
#include <random>

namespace onnxfit::verify {

/// The standard fixes what its engines give but not what its distributions make of that, so these are our own.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::int64_t below(std::int64_t count) { return count > 1 ? engine_() % count : 0; }
  std::int64_t between(std::int64_t least, std::int64_t most) { return least + below(most - least + 1); }
  bool one_in(int count) { return below(count) == 0; }
  /// From 0 up to 1.
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  /// Bell-shaped around 0, with a standard deviation of 1.
  double bell() {
    const std::uint64_t bits = engine_();
    const std::uint64_t sum = (bits >> 43) + (bits >> 22 & 0x1fffff) + (bits & 0x1fffff);
    return static_cast<double>(sum) * 0x1p-20 - 3;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace onnxfit::verify
