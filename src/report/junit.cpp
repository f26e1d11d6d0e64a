#include <algorithm>

#include "report/formats.h"
#include "report/narrative.h"
#include "support/printable.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// `text` must hold no control character but line ends.
std::string xml_escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string safe;
  for (const char letter : text) {
    safe += kMarkup.find(letter) == std::string_view::npos ? to_text(letter) : cat("&#", int{letter}, ";");
  }
  return safe;
}

std::string attribute(std::string_view name, std::string_view value) {
  return cat(" ", name, "=\"", xml_escaped(printable(value)), "\"");
}

struct Suite {
  std::string name;
  std::string cases;
  int tests = 0;
  int failures = 0;
  int errors = 0;

  void add(const Report& report, const ModelReport& model) {
    ++tests;
    const std::string details = xml_escaped(as_text(narrate(report.command, model), {}));
    cases += cat("    <testcase", attribute("classname", name), attribute("name", model.path), ">\n      ");
    if (exit_code(report, model) == 0) {
      cases += cat("<system-out>", details, "</system-out>");
    } else {
      const bool is_error = !model.error.empty();
      const std::string_view tag = is_error ? "error" : "failure";
      ++(is_error ? errors : failures);
      const bool mark_is_stale = model.known_not_to_fit && exit_code(report, model) == 1 && model.failed_on.empty();
      const std::string message =
          cat(mark_is_stale ? "marked as known not to fit, but " : "", verdict(report.command, model));
      cases += cat("<", tag, attribute("type", to_text(model.status)), attribute("message", message), ">", details,
                   "</", tag, ">");
    }
    cases += "\n    </testcase>\n";
  }

  std::string attributes() const {
    return cat(attribute("name", name), attribute("tests", to_text(tests)), attribute("failures", to_text(failures)),
               attribute("errors", to_text(errors)));
  }
};

}  // namespace

std::string as_junit(const Report& report) {
  std::vector<Suite> suites;
  for (const ModelReport& model : report.models) {
    const std::string name = report.command == Command::Verify ? "verify" : model.target;
    const auto found = std::ranges::find(suites, name, &Suite::name);
    (found == suites.end() ? suites.emplace_back(Suite{name}) : *found).add(report, model);
  }
  Suite total{"onnxfit"};
  for (const Suite& suite : suites) {
    total.cases += cat("  <testsuite", suite.attributes(), ">\n", suite.cases, "  </testsuite>\n");
    total.tests += suite.tests;
    total.failures += suite.failures;
    total.errors += suite.errors;
  }
  return cat(R"(<?xml version="1.0" encoding="UTF-8"?>)", "\n<testsuites", total.attributes(), ">\n", total.cases,
             "</testsuites>\n");
}

}  // namespace onnxfit
