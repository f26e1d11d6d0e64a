#include "verify/profile.h"

#include <algorithm>
#include <optional>

#include "onnxfit/error.h"
#include "ops/traits.h"
#include "support/text.h"
#include "verify/copier.h"
#include "verify/data_sets.h"
#include "verify/inputs.h"
#include "verify/part.h"
#include "verify/size_plans.h"

namespace onnxfit::verify {
namespace {

constexpr std::int64_t kLargestBatch = 8;
constexpr std::int64_t kLongestShape = 64;
constexpr std::int64_t kLongestSetting = 8;
constexpr std::string_view kSizesOf = "#sizes:";

bool has_dynamic_size(const Value& input) { return input.facts.shape && !input.facts.dims(); }

bool holds_sizes(const Value& input) {
  const std::optional<Ints> dims = input.facts.dims();
  const std::int64_t count = dims && dims->size() <= 1 ? element_count(*dims).value_or(0) : 0;
  const bool of_integers = input.facts.container == Container::Tensor && is_integer(input.facts.type);
  return input.feeds_shape && of_integers && count > 0 && count <= kLongestShape;
}

/// An output's declared rank tells which way the exporter's own run went.
bool any_declaration(const Value& /*value*/) { return true; }

bool is_within(const Ints& smaller, const Ints& larger) {
  return std::ranges::equal(smaller, larger, std::less_equal());
}

std::vector<DataSet> given_sets(const Graph* meant_for, const Graph& graph, const VerifyOptions& options) try {
  std::vector<Note> skipped;
  if (!meant_for || options.data.empty()) return {};
  return load_data_sets(options.data, pair_inputs(*meant_for, graph), *meant_for, skipped);
} catch (const InputError&) {
  return {};  // It is for verification to say what is wrong with them.
}

/// The greatest number that the input is tested to be equal to, or else 1.
double tested_number(const Value& input) {
  std::optional<double> greatest;
  for (const Use& use : input.uses()) {
    const Node& node = *use.node;
    const Value* other = node.is("Equal") ? node.input(1 - use.index) : nullptr;
    std::optional<double> number;
    if (other && other->facts.constant && other->facts.constant->size() == 1) number = other->facts.range.max;
    const bool passes_on = has_trait(node, kView | kConverts);
    if (passes_on && use.index == 0 && node.output()) number = tested_number(*node.output());
    greatest = std::max(greatest, number);
  }
  return greatest.value_or(1);
}

class Profiler {
 public:
  Profiler(const Model& model, const Graph* meant_for, const VerifyOptions& options)
      : model_(model),
        given_(given_sets(meant_for, *model.graph, options)),
        ports_(inputs_as_ports(*model.graph)),
        solver_(*model.graph, ports_, any_declaration),
        maker_(ports_, *model.graph, *model.graph, {}, options.seed) {}

  Profile find(bool run) {
    if (run) runner_.emplace(model_);
    std::vector<Point> points = given_points();
    if (points.empty()) points.push_back(generated_point());
    const Point& usual = points.front();
    const Point* least = &usual;
    const Point* most = &usual;
    for (const Point& point : points) {
      if (is_below(point, *least)) least = &point;
      if (is_below(*most, point)) most = &point;
    }
    const Point widest = with_largest_batch(*most);
    Profile profile{.ran = usual.ran};
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      const Value& input = *ports_[port].original;
      if (!has_dynamic_size(input) && !holds_sizes(input)) continue;
      profile.extents.push_back({input.name, extent(*least, port), extent(usual, port), extent(widest, port)});
    }
    return profile;
  }

  /// Random settings and lengths would be no measure of the work that people give a model.
  std::optional<Data> plausible_inputs() {
    if (!given_.empty()) return given_.front().inputs;
    const Point point = generated_point();
    const bool can_feed = std::ranges::all_of(ports_, [](const Port& port) { return can_make(port.facts()); });
    if (!can_feed || !is_affordable(point.sizes)) return std::nullopt;
    std::int64_t length = 1;
    for (const Ints& dims : point.sizes.of_ports) length = std::max(length, dims.size() > 1 ? dims[1] : 1);
    Data inputs = maker_.make(point.sizes, Style::Plain);
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      const Value& input = *ports_[port].original;
      const Ints& dims = point.sizes.of_ports[port];
      const std::int64_t count = element_count(dims).value();
      if (input.facts.container != Container::Tensor || dims.size() > 1 || count > kLongestSetting) continue;
      const bool is_length = is_integer(input.facts.type) && input.name.find("len") != std::string::npos;
      if (!is_length && !(is_float(input.facts.type) && input.feeds_shape)) continue;
      inputs[input.name] = Tensor::of_ints(input.facts.type, dims, Ints(count, is_length ? length : 1));
    }
    return inputs;
  }

  Data values_of(const std::vector<const Value*>& inputs) {
    const Data sizes =
        given_.empty() && std::ranges::any_of(inputs, [](const Value* input) { return holds_sizes(*input); })
            ? generated_point().shapes
            : Data();
    Data values;
    for (const Value* input : inputs) {
      const Ints dims = input->facts.dims().value();
      const Data& known = given_.empty() ? sizes : given_.front().inputs;
      const std::vector<double> numbers(element_count(dims).value(), tested_number(*input));
      const bool is_known = known.contains(input->name) && (!given_.empty() || numbers.front() == 1);
      values[input->name] = is_known ? known.at(input->name).tensor()->cast(input->facts.type)
                                     : Tensor::of_reals(input->facts.type, dims, numbers);
    }
    return values;
  }

 private:
  /// Sizes for all inputs, which suit each other.
  struct Point {
    Sizes sizes;
    Data shapes;  ///< The inputs that hold sizes.
    bool ran = false;
  };

  Ints extent(const Point& point, std::size_t port) const {
    const auto shape = point.shapes.find(ports_[port].name());
    return shape == point.shapes.end() ? point.sizes.of_ports[port] : shape->second.tensor()->integers();
  }

  bool is_below(const Point& a, const Point& b) const {
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      if (!is_within(extent(a, port), extent(b, port))) return false;
    }
    return true;
  }

  Data shapes_among(const Data& inputs) const {
    Data shapes;
    for (const Port& port : ports_) {
      if (holds_sizes(*port.original)) shapes[port.name()] = inputs.at(port.name()).tensor()->cast(port.facts().type);
    }
    return shapes;
  }

  bool can_run() const { return runner_ && runner_->loaded(); }

  bool runs(const Data& inputs) {
    if (!can_run()) return false;
    const Fault fault = runner_->run(inputs).fault;
    if (fault == Fault::TooLarge) runner_.reset();
    return fault == Fault::None;
  }

  std::vector<Point> given_points() {
    std::vector<Point> points;
    for (const DataSet& set : given_) {
      Point point{.shapes = shapes_among(set.inputs)};
      for (const Port& port : ports_) {
        const std::vector<TensorPtr>& items = set.inputs.at(port.name()).items;
        point.sizes.of_ports.push_back(items.empty() ? Ints() : items.front()->dims());
      }
      // Verification has told of any that does not run, so one run is enough.
      point.ran = points.empty() && runs(set.inputs);
      if (point.ran || !points.empty() || !can_run()) points.push_back(std::move(point));
    }
    return points;
  }

  Point generated_point() {
    std::vector<Ints> starts = {usual_sizes(solver_.axes())};
    for (const SizePlan& plan : size_plans()) starts.push_back(planned_sizes(solver_.axes(), plan, SizeVariant::First));
    const bool can_feed = std::ranges::all_of(ports_, [](const Port& port) { return can_make(port.facts()); });
    std::optional<Point> best;
    for (const Ints& start : starts) {
      Point point{solver_.solve({start})};
      for (const Style style : {Style::Plain, Style::Small}) {
        const bool runnable = can_run() && can_feed && is_affordable(point.sizes);
        if (!runnable && style != Style::Plain) break;
        const Data inputs = maker_.make(point.sizes, style, runnable ? nullptr : holds_sizes);
        point.shapes = shapes_among(inputs);
        point.ran = runnable && runs(inputs);
        if (point.ran) return point;
        if (!best || point.sizes.unmet < best->sizes.unmet) best = point;
      }
      if (!can_run() && best->sizes.unmet == 0) break;
    }
    return std::move(*best);
  }

  /// The point itself, unless a dry run shows that the model takes larger first axes as well as it takes these.
  Point with_largest_batch(const Point& point) {
    SizeWish wish{.known = point.shapes};
    for (const Axis& axis : solver_.axes()) {
      const Ints& dims = point.sizes.of_ports[axis.port];
      if (std::ssize(dims) != axis.rank) return point;
      wish.sizes.push_back(std::max<std::int64_t>(dims[axis.position], 1));
    }
    const int unmet = solver_.solve(wish).unmet;
    for (const Axis& axis : solver_.axes()) {
      if (axis.position == 0) wish.sizes[axis.namesake] = std::max(wish.sizes[axis.namesake], kLargestBatch);
    }
    Point wider{solver_.solve(wish), point.shapes};
    return wider.sizes.unmet <= unmet && is_below(point, wider) ? wider : point;
  }

  const Model& model_;
  std::vector<DataSet> given_;
  Ports ports_;
  SizeSolver solver_;
  InputMaker maker_;
  std::optional<Runner> runner_;
};

}  // namespace

std::vector<Extent> usual_extents(const Model& model) { return usual_extents(model, model); }

std::vector<Extent> usual_extents(const Model& original, const Model& rewritten) {
  const Ports ports = pair_inputs(*original.graph, *rewritten.graph);
  std::vector<Extent> extents;
  if (std::ranges::none_of(ports, [](const Port& port) { return has_dynamic_size(*port.original); })) return extents;
  SizeSolver solver(*original.graph, ports, any_declaration);
  const Sizes sizes = solver.solve({usual_sizes(solver.axes())});
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (has_dynamic_size(*ports[port].original))
      extents.push_back({.name = ports[port].name(), .usual = sizes.of_ports[port]});
  }
  return extents;
}

std::unordered_map<const Value*, Ints> sizes_at(const Model& model, const std::vector<Extent>& inputs) {
  if (inputs.empty()) return {};
  const Ports ports = inputs_as_ports(*model.graph);
  SizeSolver solver(*model.graph, ports, any_declaration);
  SizeWish wish{.sizes = usual_sizes(solver.axes()), .tied = std::set<std::string>()};
  for (std::size_t i = 0; i < wish.sizes.size(); ++i) {
    const Axis& axis = solver.axes()[i];
    const auto input = std::ranges::find(inputs, ports[axis.port].name(), &Extent::name);
    if (input != inputs.end() && std::ssize(input->usual) == axis.rank) wish.sizes[i] = input->usual[axis.position];
    wish.pinned.insert(i);
  }
  return solver.solve(wish).of_values;
}

std::unordered_map<const Value*, Ints> sizes_in_run(const Model& model, const Graph* meant_for,
                                                    const VerifyOptions& options) {
  const std::optional<Data> inputs = Profiler(model, meant_for, options).plausible_inputs();
  if (!inputs) return {};
  ValueIndex open = index_values(*model.graph);
  std::erase_if(open, [](const auto& entry) {
    const Facts& facts = entry.second->facts;
    return facts.container != Container::Tensor || facts.dims() || entry.first.empty();
  });
  Runner runner(Part{.model = &model}, [&](Graph& copy, int /*opset*/) {
    for (const auto& [name, value] : index_values(copy)) {
      if (!open.contains(name)) continue;
      Value* sizes = add_op(copy, nullptr, "Shape", {const_cast<Value*>(value)});
      sizes->name = cat(kSizesOf, name);
      sizes->declared = std::make_shared<Declaration>(Container::Tensor, DataType::Int64);
      copy.sink().set_input(copy.outputs().size(), sizes);
    }
  });
  std::unordered_map<const Value*, Ints> seen;
  for (const auto& [name, sizes] : runner.run(*inputs).outputs) {
    seen[open.at(name.substr(kSizesOf.size()))] = sizes.tensor()->integers();
  }
  return seen;
}

std::optional<Data> plausible_inputs(const Model& model, std::uint64_t seed) {
  return Profiler(model, nullptr, {.seed = seed}).plausible_inputs();
}

Data usual_values(const Model& model, const std::vector<const Value*>& inputs, const VerifyOptions& options) {
  return inputs.empty() ? Data() : Profiler(model, model.graph.get(), options).values_of(inputs);
}

Profile find_profile(const Model& model, const Graph* meant_for, const VerifyOptions& options, bool run) {
  const auto has_extent = [](const Value* input) { return has_dynamic_size(*input) || holds_sizes(*input); };
  return std::ranges::any_of(fed_inputs(*model.graph), has_extent) ? Profiler(model, meant_for, options).find(run)
                                                                   : Profile();
}

}  // namespace onnxfit::verify
