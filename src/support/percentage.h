#pragma once

#include <string>

namespace onnxfit {

/// A share from 0 to 1 as "97.3%". What is nearly all or nothing is "over 99.9%" or "under 0.1%".
std::string percentage(double share);

/// With two significant digits: "0.0041".
std::string two_digits(double number);

/// "97.3% of the work", or "an unknown share of the work".
inline std::string share_of_work(double share, bool known) {
  return (known ? percentage(share) : "an unknown share") + " of the work";
}

}  // namespace onnxfit
