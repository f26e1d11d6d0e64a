#include "options/fail_on.h"

#include <algorithm>

#include "onnxfit/error.h"
#include "options/codes.h"
#include "support/text.h"
#include "support/wording.h"
#include "target/table.h"

namespace onnxfit {
namespace {

std::vector<std::string> words_in(const std::vector<std::string>& lists) {
  std::vector<std::string> words;
  for (const std::string& list : lists) {
    const std::vector<std::string> items = split(list, ',');
    if (items.empty()) words.emplace_back();
    for (const std::string& item : items) words.emplace_back(trimmed(item));
  }
  return words;
}

std::vector<std::string> known_words(const Target* target) {
  std::vector<std::string> known(kCodes.begin(), kCodes.end());
  known.insert(known.end(), {"warning", "assumption"});
  // These are not spelled out where their notes are made.
  known.insert(known.end(), {"declared-ranks", "declared-sizes", "unrepeatable"});
  for (int type = 0; type < kDataTypeCount; ++type) known.push_back(cat(static_cast<DataType>(type), "-range"));
  if (!target) return known;
  for (const auto& limit : target->table().limits) known.push_back(limit->id);
  return known;
}

/// One list of options serves all targets of a run, and each has limits of its own.
bool is_limit_of_builtin(const std::string& word) {
  return std::ranges::any_of(builtin_targets(), [&](const std::string& name) {
    const Target target = Target::find(name);
    return std::ranges::any_of(target.table().limits, [&](const auto& limit) { return limit->id == word; });
  });
}

}  // namespace

void check_fail_on(const std::vector<std::string>& lists, const Target* target) {
  if (lists.empty()) return;
  std::vector<std::string> known = known_words(target);
  for (const std::string& word : words_in(lists)) {
    if (std::ranges::count(known, word) > 0 || (target && is_limit_of_builtin(word))) continue;
    std::ranges::sort(known);
    known.erase(std::ranges::unique(known).begin(), known.end());
    const std::string hint = did_you_mean(word, known);
    throw InputError(cat("--fail-on ", quote(word), ": ",
                         hint.empty() ? "give warning, assumption, or the code of one in a JSON report; the `check` "
                                        "command also takes any and unfixable"
                                      : "there is no such code; " + hint));
  }
}

std::vector<std::string> failing_codes(const std::vector<std::string>& lists, const ModelReport& report) {
  std::vector<std::string> codes;
  if (report.status != Status::Fits && report.status != Status::Fixable) return codes;
  const std::vector<std::string> words = words_in(lists);
  const auto add = [&](std::string_view kind, const std::vector<Note>& notes) {
    for (const Note& note : notes) {
      const bool is_asked = std::ranges::count(words, kind) + std::ranges::count(words, note.code) > 0;
      if (is_asked && std::ranges::count(codes, note.code) == 0) codes.push_back(note.code);
    }
  };
  add("assumption", report.assumptions);
  add("warning", report.warnings);
  return codes;
}

}  // namespace onnxfit
