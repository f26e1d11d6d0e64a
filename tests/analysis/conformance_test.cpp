// Holds the facts against the inputs and expected outputs of ONNX's conformance cases.
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "analysis/analyse.h"
#include "io/load.h"
#include "io/proto.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

/// What analysis is told of a case's inputs.
enum class Told { Types, Symbols, SymbolsAndIntegers, EvenSizes, OddSizes, Sizes, Elements };

struct Tally {
  int outputs = 0;
  int typed = 0;
  int ranked = 0;
  int sized = 0;
  int computed = 0;
};

/// Each size gets a symbol that spells its value, as "n3".
Facts told_facts(const TensorPtr& tensor, Told told) {
  const bool parameter = is_integer(tensor->type()) && tensor->dims().size() <= 1;
  const bool with_parameters = told == Told::SymbolsAndIntegers || told == Told::EvenSizes;
  if (told == Told::Elements || (with_parameters && parameter)) return Facts::of(tensor);
  Facts facts{.type = tensor->type()};
  if (told == Told::Types) return facts;
  Shape sizes;
  for (const std::int64_t size : tensor->dims()) {
    const bool known = told == Told::Sizes || told == (sizes.size() % 2 == 0 ? Told::EvenSizes : Told::OddSizes);
    sizes.push_back(known ? size : Dim::named(cat("n", size)));
  }
  facts.shape = std::move(sizes);
  if (told == Told::Sizes) facts.range = Facts::of(tensor).range;
  return facts;
}

/// None if it has a symbol without a name.
std::optional<std::int64_t> value_of(const Dim& size) {
  std::string text;
  for (const char letter : to_text(size)) {
    if (letter == '?') return std::nullopt;
    if (letter != 'n') text += letter == '-' ? "+-" : to_text(letter);
  }
  std::int64_t sum = 0;
  for (const std::string& term : split(text, '+')) {
    std::int64_t product = 1;
    for (const std::string& factor : split(term, '*')) product *= std::stoll(factor);
    sum += product;
  }
  return sum;
}

/// The expected outputs were computed in their own type, step by step.
double tolerance(double expected, DataType type) {
  if (!is_float(type) || std::isinf(expected)) return 0;
  return (bit_width(type) == 16 ? 2e-2 : 1e-4) * std::max(std::abs(expected), 0.1);
}

void expect_elements(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.dims(), expected.dims());
  if (actual == expected) return;
  ASSERT_TRUE(is_float(expected.type())) << "the elements differ";
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const double value = expected.real(i);
    if (actual.real(i) == value || (std::isnan(actual.real(i)) && std::isnan(value))) continue;
    ASSERT_NEAR(actual.real(i), value, tolerance(value, expected.type()));
  }
}

void expect_true_of(const Facts& facts, const Tensor& expected) {
  SCOPED_TRACE(cat(facts, " for ", expected.dims()));
  if (facts.type != DataType::Undefined) {
    ASSERT_EQ(facts.type, expected.type());
  }
  if (facts.shape) {
    ASSERT_EQ(facts.shape->size(), expected.dims().size());
    for (std::size_t axis = 0; axis < facts.shape->size(); ++axis) {
      ASSERT_EQ(value_of((*facts.shape)[axis]).value_or(expected.dims()[axis]), expected.dims()[axis]);
    }
  }
  if (facts.constant) return expect_elements(*facts.constant, expected);
  for (std::size_t i = 0; facts.elements && i < facts.elements->size(); ++i) {
    ASSERT_EQ(value_of((*facts.elements)[i]).value_or(expected.integer(i)), expected.integer(i));
  }
  for (std::int64_t i = 0; is_plain(expected.type()) && facts.range != Range{} && i < expected.size(); ++i) {
    const double value = expected.real(i);
    const double slack = tolerance(value, expected.type());
    ASSERT_FALSE(value + slack < facts.range.min || value - slack > facts.range.max)
        << value << " is outside " << facts.range.min << " to " << facts.range.max;
  }
}

/// Null for a sequence or an optional.
TensorPtr case_tensor(const fs::path& folder, std::string_view kind, std::size_t index, const Value& value) {
  if (value.declared->container != Container::Tensor) return nullptr;
  return read_tensor_file(folder / "test_data_set_0" / cat(kind, "_", index, ".pb"));
}

void check_case(Model& model, const fs::path& folder, Told told, Tally& tally) {
  SCOPED_TRACE(cat(folder.filename().string(), ", told ", static_cast<int>(told)));
  const std::vector<Value*> inputs = fed_inputs(*model.graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const TensorPtr tensor = case_tensor(folder, "input", i, *inputs[i]))
      inputs[i]->facts = told_facts(tensor, told);
  }
  for (Node& node : model.graph->nodes()) {
    ASSERT_EQ(infer(node), std::nullopt) << node.op.name();
    const std::optional<std::vector<TensorPtr>> tensors = evaluate(node, 1 << 16);
    for (std::size_t i = 0; tensors && i < tensors->size(); ++i) {
      if (node.output(i)) node.output(i)->facts = Facts::of((*tensors)[i]);
    }
  }
  for (std::size_t i = 0; i < model.graph->outputs().size(); ++i) {
    const Value& output = *model.graph->outputs()[i];
    EXPECT_EQ(output.facts.container, output.declared->container);
    const TensorPtr expected = case_tensor(folder, "output", i, output);
    if (!expected) continue;
    expect_true_of(output.facts, *expected);
    ++tally.outputs;
    tally.typed += output.facts.type != DataType::Undefined;
    tally.ranked += output.facts.shape.has_value();
    tally.sized += output.facts.dims().has_value();
    tally.computed += output.facts.constant != nullptr;
  }
}

std::set<fs::path> case_folders() {
  std::set<fs::path> folders;

  for (const char* group : {"node", "simple", "pytorch-operator", "pytorch-converted"}) {
    for (const fs::directory_entry& folder : fs::directory_iterator(fs::path(ONNX_CASES) / group)) {
      if (fs::exists(folder.path() / "model.onnx")) folders.insert(folder.path());
    }
  }
  return folders;
}

TEST(Conformance, FactsHoldOfTheExpectedOutputs) {
  std::map<Told, Tally> tallies;
  for (const fs::path& folder : case_folders()) {
    Model model = load_model(folder / "model.onnx");
    // Facts from one pass must not survive into the next, which is told less.
    for (const Told told : {Told::Elements, Told::Sizes, Told::OddSizes, Told::EvenSizes, Told::SymbolsAndIntegers,
                            Told::Symbols, Told::Types}) {
      check_case(model, folder, told, tallies[told]);
    }
  }
  // To know nothing would be sound too.
  const int outputs = tallies[Told::Types].outputs;
  EXPECT_GT(outputs, 1500);
  EXPECT_GT(tallies[Told::Types].typed, 0.99 * outputs);
  EXPECT_GT(tallies[Told::Symbols].ranked, 0.95 * outputs);
  EXPECT_GT(tallies[Told::Elements].sized, 0.95 * outputs);
  EXPECT_GT(tallies[Told::Elements].computed, 0.4 * outputs);
}

/// Breaks nodes the way a damaged file or a faulty exporter might.
class Saboteur {
 public:
  void damage(Node& node) {
    if (!node.attributes.empty() && below(2) == 0) return damage(node.attributes[below(node.attributes.size())]);
    const std::size_t index = below(node.inputs().size() + 1);
    node.set_input(index, below(6) == 0 ? nullptr : &node.graph().add_initializer(tensor()));
    if (node.input(index) && below(4) == 0) node.input(index)->facts = told_facts(tensor(), Told::Symbols);
  }

 private:
  void damage(Attribute& attribute) {
    if (attribute.as<std::int64_t>()) attribute.payload = number();
    if (attribute.as<Ints>()) attribute.payload = numbers(below(5));
    if (attribute.as<TensorPtr>()) attribute.payload = tensor();
    if (const auto* text = attribute.as<std::string>()) attribute.payload = text->substr(below(text->size() + 1));
  }

  TensorPtr tensor() {
    constexpr std::array kTypes = {DataType::Int64, DataType::Int64, DataType::Int32, DataType::Float, DataType::Bool};
    Ints dims(below(2) == 0 ? 1 : below(5));
    for (std::int64_t& size : dims) size = below(5);
    const std::int64_t count = element_count(dims).value();
    if (below(12) == 0) return Tensor::of_strings(dims, std::vector<std::string>(count));
    return Tensor::of_ints(kTypes[below(kTypes.size())], dims, numbers(count));
  }

  Ints numbers(std::size_t count) {
    Ints values(count);
    for (std::int64_t& value : values) value = number();
    return values;
  }

  std::int64_t number() {
    constexpr std::array<std::int64_t, 12> kNumbers = {0, 0, 1, 1, -1, 2, -2, 3, 7, 1LL << 32, INT64_MAX, INT64_MIN};
    return kNumbers[below(kNumbers.size())];
  }

  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::mt19937 random_{1};
};

TEST(Conformance, DamagedNodesAreSurvived) {
  Saboteur saboteur;
  int refused = 0;
  for (const fs::path& folder : case_folders()) {
    if (folder.filename().string().find("_expanded") != std::string::npos) continue;
    Model model = load_model(folder / "model.onnx");
    const std::vector<Value*> inputs = fed_inputs(*model.graph);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (const TensorPtr tensor = case_tensor(folder, "input", i, *inputs[i])) inputs[i]->facts = Facts::of(tensor);
    }
    for (int round = 0; round < 4; ++round) {
      for (Node& node : model.graph->nodes()) {
        saboteur.damage(node);
        EXPECT_NO_THROW(refused += infer(node).has_value()) << folder;
        EXPECT_NO_THROW(evaluate(node, 1 << 16)) << folder;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace onnxfit
