#include "advice/advised_values.h"

#include <algorithm>
#include <unordered_set>

#include "graph/queries.h"
#include "verify/profile.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kMostNumbersInSetting = 8;
/// Each costs a further attempt.
constexpr std::size_t kMostSettings = 4;

/// More than any setting has, if it is not known.
std::int64_t numbers_in(const Value& value) {
  const std::optional<Ints> dims = value.facts.dims();
  return (dims ? element_count(*dims) : std::nullopt).value_or(kMostNumbersInSetting + 1);
}

bool may_be_setting(const Value& input, std::int64_t largest_input) {
  const std::int64_t count = numbers_in(input);
  return input.facts.container == Container::Tensor && is_plain(input.facts.type) && input.facts.rank() <= 1 &&
         count > 0 && count <= kMostNumbersInSetting && count < largest_input;
}

/// Follows the input for as long as nothing but constants and sizes joins it.
bool steers(const Value& input, const std::unordered_set<int>& stuck) {
  // Several numbers are more likely data, such as a mask or indices, unless they are sizes or scales.
  const bool is_single = numbers_in(input) == 1;
  if (!is_single && input.facts.type == DataType::Bool) return false;
  std::unordered_set<const Value*> reached = {&input};
  const auto is_settled = [&](const Value* value) {
    return !value || reached.contains(value) || !value->facts.from_data;
  };
  for (std::vector<const Value*> pending = {&input}; !pending.empty();) {
    const Value& value = *pending.back();
    pending.pop_back();
    if (value.feeds_shape) return true;
    for (const Use& use : value.uses()) {
      const Node& node = *use.node;
      if (node.is_sink()) continue;
      const bool may_set_up = is_single || node.is("Resize Upsample");
      if (may_set_up && (use.index == 0 ? node.is("If Loop") : stuck.contains(node.origin))) return true;
      if (!std::ranges::all_of(node.inputs(), is_settled)) continue;
      for (const Value* output : node.outputs()) {
        if (output && reached.insert(output).second) pending.push_back(output);
      }
    }
  }
  return false;
}

}  // namespace

std::vector<NamedValue> advised_values(const Job& job, const Model& original, const Fitted& fitted) {
  std::unordered_set<int> stuck;
  for (const Obstacle& obstacle : fitted.obstacles) {
    if (obstacle.finding.node) stuck.insert(obstacle.finding.node->origin);
  }
  const std::vector<std::string> still_inputs = names_of(fed_inputs(*fitted.model.graph));
  std::int64_t largest = 0;
  for (const Value* input : fed_inputs(*original.graph)) largest = std::max(largest, numbers_in(*input));
  std::vector<const Value*> settings;
  for (const Value* input : fed_inputs(*original.graph)) {
    if (settings.size() == kMostSettings || !may_be_setting(*input, largest)) continue;
    if (std::ranges::count(still_inputs, input->name) > 0 && steers(*input, stuck)) settings.push_back(input);
  }
  std::vector<NamedValue> values;
  for (const auto& [name, datum] : verify::usual_values(original, settings, job.options.verification)) {
    values.push_back(spell_value(name, *datum.tensor()));
  }
  return values;
}

}  // namespace onnxfit
