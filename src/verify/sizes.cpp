#include "verify/sizes.h"

#include <algorithm>

#include "verify/size_repair.h"

namespace onnxfit::verify {
namespace {

constexpr std::size_t kGuessedRank = 2;

bool slides_windows(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.is("Conv ConvInteger ConvTranspose QLinearConv") || node.attribute("kernel_shape") != nullptr;
  });
}

bool is_kernel(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const Use& use) {
    return use.index > 0 && use.node->op.name().find("Conv") != std::string::npos;
  });
}

std::optional<Dim> size_of(const Value* value, std::size_t rank, std::size_t position) {
  if (!value || !value->facts.shape || value->facts.shape->size() != rank) return std::nullopt;
  return (*value->facts.shape)[position];
}

}  // namespace

SizeSolver::SizeSolver(const Graph& original, const Ports& ports, const Believed& believed) : original_(original) {
  add_axes(ports);
  if (!std::ranges::all_of(ports, [](const Port& port) { return port.original->facts.dims().has_value(); })) {
    dry_run_ = std::make_unique<DryRun>(original, ports, believed);
    std::vector<Shape> shapes(ports.size());
    for (const Axis& axis : axes_) shapes[axis.port].push_back(axis.fixed ? *axis.fixed : Dim::unknown());
    for (std::size_t port = 0; port < ports.size(); ++port) dry_run_->feed(port, shapes[port], fixed_[port]);
    while (const std::optional<Check> check = dry_run_->first_unmet(hopeless_)) hopeless_.insert(check->place);
    pass_ = dry_run_->work();
  }
  Sizes any;
  read_results(any);
  decisions_ = std::move(any.decisions);
}

void SizeSolver::add_axes(const Ports& ports) {
  const bool has_images = slides_windows(original_);
  std::unordered_map<std::string, std::vector<std::pair<Dim, std::size_t>>> by_name;
  for (const Port& port : ports) {
    const std::size_t rank = port.facts().shape ? port.facts().shape->size() : kGuessedRank;
    const bool is_image = has_images && !is_kernel(*port.original);
    for (std::size_t position = 0; position < rank; ++position) {
      Axis axis{port_names_.size(), static_cast<int>(position), static_cast<int>(rank), "", axes_.size()};
      axis.spatial = is_image && (rank >= 4 ? position > 0 : position == 2);
      const Dim size = size_of(port.original, rank, position).value_or(Dim::unknown());
      axis.fixed = size.is_static() ? size.value() : size_of(port.rewritten, rank, position).value_or(size).value();
      axis.name = size.name();
      if (!size.is_static()) {
        // A placeholder is a name that ties nothing, and a tensor at a cut can share a size that has none.
        std::vector<std::pair<Dim, std::size_t>>& alike = by_name[axis.name];
        const auto same = std::ranges::find(alike, size, &std::pair<Dim, std::size_t>::first);
        axis.namesake = (same == alike.end() ? alike.emplace_back(size, axes_.size()) : *same).second;
      }
      axes_.push_back(std::move(axis));
    }
    port_names_.push_back(port.name());
    fixed_.push_back(port.fixed());
  }
}

bool SizeSolver::has_dynamic_sizes() const {
  return std::ranges::any_of(axes_, [](const Axis& axis) { return !axis.fixed; });
}

void SizeSolver::read_results(Sizes& sizes) {
  const auto facts_of = [&](const Value& value) -> const Facts& {
    return dry_run_ ? dry_run_->facts_of(value) : value.facts;
  };
  const auto read = [&](const Value* value) {
    if (!value || value->facts.dims()) return;
    if (std::optional<Ints> dims = facts_of(*value).dims()) sizes.of_values[value] = std::move(*dims);
  };
  std::ranges::for_each(fed_inputs(original_), read);
  for_each_node(original_, [&](const Node& node) {
    if (dry_run_) std::ranges::for_each(node.outputs(), read);
    if (!node.is("If") || !node.input(0)) return;
    if (const std::optional<bool> way = decided(facts_of(*node.input(0)))) sizes.decisions[&node] = *way;
  });
}

Sizes SizeSolver::solve(const SizeWish& wish) {
  // Bounds on the work, so that sizes which cannot be found cost a second or so.
  const std::int64_t for_one = 100'000 + 10 * pass_;
  const std::int64_t for_all = 400'000 + 100 * pass_;
  std::vector<TensorPtr> elements = fixed_;
  for (std::size_t port = 0; port < elements.size(); ++port) {
    if (const auto known = wish.known.find(port_names_[port]); known != wish.known.end())
      elements[port] = known->second.tensor();
  }
  SizeRepair repair(axes_, wish, std::move(elements));
  Sizes sizes;
  if (dry_run_) sizes.unmet = repair.run(*dry_run_, hopeless_, std::min(dry_run_->work() + for_one, for_all));
  sizes.of_axes = repair.sizes();
  sizes.of_ports.resize(port_names_.size());
  for (std::size_t i = 0; i < axes_.size(); ++i) sizes.of_ports[axes_[i].port].push_back(sizes.of_axes[i]);
  read_results(sizes);
  return sizes;
}

}  // namespace onnxfit::verify
