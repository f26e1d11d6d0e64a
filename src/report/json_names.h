// How JSON spells the report's enumerations, in their order.
#pragma once

#include <array>
#include <string_view>

namespace onnxfit {

inline constexpr std::array<std::string_view, 4> kCommandNames = {"convert", "check", "verify", "split"};
inline constexpr std::array<std::string_view, 4> kVerificationNames = {"passed", "partial", "failed", "skipped"};
/// By `Report::fixable_passes`.
inline constexpr std::array<std::string_view, 2> kFailOnNames = {"any", "unfixable"};

}  // namespace onnxfit
