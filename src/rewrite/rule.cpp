#include "rewrite/rule.h"

namespace onnxfit {

std::string to_text(Fidelity fidelity) {
  switch (fidelity) {
    case Fidelity::Exact:
      return "exact";
    case Fidelity::Rounding:
      return "rounding";
    case Fidelity::Repair:
      return "repair";
    case Fidelity::Approximate:
      return "approximate";
    case Fidelity::Conditional:
      break;
  }
  return "conditional";
}

}  // namespace onnxfit
