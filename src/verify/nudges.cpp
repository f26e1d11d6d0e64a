#include "verify/nudges.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onnxfit::verify {
namespace {

constexpr std::size_t kMostConstants = 4;
constexpr std::size_t kMostPorts = 4;
constexpr std::size_t kMostAxes = 6;
constexpr double kLargestNudgedSize = 1 << 14;

/// What a condition is computed from, the nearest first.
struct Causes {
  std::vector<double> constants;
  std::vector<std::size_t> by_elements;
  std::vector<std::size_t> by_sizes;
};

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item, std::size_t most) {
  if (items.size() < most && std::ranges::find(items, item) == items.end()) items.push_back(item);
}

Causes causes_of(const Value& condition, const Ports& ports) {
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t port = 0; port < ports.size(); ++port) by_name[ports[port].name()] = port;
  Causes causes;
  std::vector<std::pair<const Value*, bool>> queue = {{&condition, false}};  // And whether only its sizes count.
  std::set<std::pair<const Value*, bool>> seen;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [value, measured] = queue[next];
    if (!value || !seen.insert(queue[next]).second) continue;
    const Node* node = value->producer() ? value->producer() : value->graph().owner;
    if (const auto port = by_name.find(value->name); port != by_name.end() && !value->graph().owner) {
      if (!measured) add_once(causes.by_elements, port->second, kMostPorts);
      add_once(causes.by_sizes, port->second, kMostPorts);
    } else if (const TensorPtr& constant = value->facts.constant) {
      if (measured || !is_plain(constant->type()) || constant->size() > 8) continue;
      for (const double number : constant->reals()) {
        if (std::abs(number) < 0x1p31) add_once(causes.constants, number, kMostConstants);
      }
    } else if (node) {
      for (const Value* input : node->inputs()) queue.emplace_back(input, measured || node->is("Shape Size"));
      for (const Graph* graph : node->subgraphs()) {
        for (const Value* output : graph->outputs()) queue.emplace_back(output, measured);
      }
    }
  }
  return causes;
}

/// Each constant and its neighbours; then multiples, since a condition often tests a function of the input.
std::vector<double> numbers_near(const std::vector<double>& constants) {
  std::vector<double> numbers;
  const auto add = [&](double number) { add_once(numbers, number, 64); };
  for (const double constant : constants) std::ranges::for_each(std::array{constant, constant + 1, constant - 1}, add);
  std::ranges::for_each(std::array{1.0, 0.0, 4.0, -4.0}, add);
  for (const double constant : constants) std::ranges::for_each(std::array{2 * constant + 2, 8 * constant + 8}, add);
  std::ranges::for_each(std::array{1000.0, -1000.0}, add);
  return numbers;
}

}  // namespace

std::vector<std::size_t> ports_deciding(const Value& condition, const Ports& ports) {
  return causes_of(condition, ports).by_elements;
}

std::vector<Nudge> nudges_for(const Value& condition, const Ports& ports, const std::vector<Axis>& axes) {
  const Causes causes = causes_of(condition, ports);
  std::vector<std::size_t> free_axes;
  for (const std::size_t port : causes.by_sizes) {
    for (const Axis& axis : axes) {
      if (axis.port == port && !axis.fixed) add_once(free_axes, axis.namesake, kMostAxes);
    }
  }
  // Where elements have a say, sizes seldom do.
  std::vector<Nudge> nudges;
  std::vector<Nudge> of_sizes;
  for (const double number : numbers_near(causes.constants)) {
    for (const std::size_t port : causes.by_elements) nudges.push_back({.number = number, .ports = {port}});
    if (causes.by_elements.size() > 1) nudges.push_back({.number = number, .ports = causes.by_elements});
    const bool is_size = number >= 0 && number <= kLargestNudgedSize && number == std::floor(number);
    for (const std::size_t axis : is_size ? free_axes : std::vector<std::size_t>()) of_sizes.push_back({number, axis});
  }
  if (!causes.by_elements.empty()) {
    for (const double number : causes.constants) nudges.push_back({number, {}, causes.by_elements, true});
    nudges.push_back({0, {}, causes.by_elements, true});
  }
  // An empty input is the last resort.
  std::ranges::stable_partition(of_sizes, [](const Nudge& nudge) { return nudge.number > 0; });
  nudges.insert(nudges.end(), of_sizes.begin(), of_sizes.end());
  return nudges;
}

}  // namespace onnxfit::verify
