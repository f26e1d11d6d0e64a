#include "user_rules/written_function.h"

#include <algorithm>
#include <map>
#include <set>

#include "io/limits.h"
#include "io/proto.h"
#include "onnxfit/error.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "support/text.h"
#include "support/wording.h"
#include "user_rules/function_text.h"

namespace onnxfit {
namespace {

std::string without_alias(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// The opset nearest to `wanted` that has the op. A body may well be written for an opset that lacks it.
int nearest_opset_with(Op op, int wanted) {
  for (int distance = 0; distance < newest_opset(); ++distance) {
    for (const int opset : {wanted + distance, wanted - distance}) {
      if (opset > 0 && opset <= newest_opset() && op_version(op, opset) != 0) return opset;
    }
  }
  return wanted;
}

/// Stands in for an attribute whose value only a node will give.
Attribute::Payload any_payload(const FormalAttribute* formal) {
  const std::vector<Attribute::Payload> kinds = {OpaqueAttribute{},
                                                 std::int64_t{0},
                                                 0.0F,
                                                 std::string(),
                                                 TensorPtr(),
                                                 std::make_shared<Graph>(),
                                                 Ints(),
                                                 std::vector<float>(),
                                                 std::vector<std::string>()};
  return kinds.at(formal ? formal->kind : 0);
}

class FunctionReader {
 public:
  FunctionReader(std::string_view text, const Setting& place)
      : parsed_(parse_function(text, place)),
        function_{.file = place.file, .line = parsed_.name_line, .text = std::string(parsed_.text)},
        line_(place.line) {}

  WrittenFunction read() && {
    read_header();
    line_ = function_.line;
    read_parameters();
    check_against_standard();
    for (int i = 0; i < proto().node_size(); ++i) {
      line_ = parsed_.node_lines[i];
      check_node(proto().node(i), 0);
    }
    line_ = function_.line;
    if (proto().output().empty()) fail("the function has no output. List them after =>, as in: => (y)");
    for (const std::string& output : proto().output()) require_value(output);
    function_.node_lines = parsed_.node_lines;
    function_.definition.proto = proto().SerializeAsString();
    return std::move(function_);
  }

 private:
  const onnx::FunctionProto& proto() const { return parsed_.proto; }
  [[noreturn]] void fail(std::string_view problem) const { function_.fail(line_, problem); }

  void read_header() {
    if (proto().name().empty()) fail("the function has no name. Give it that of the op which it stands for.");
    if (!proto().overload().empty()) fail("a rule has no overload. Tell rules for one op apart with `when`.");
    function_.op = Op::named(proto().name(), without_alias(proto().domain()));
    function_.doc_string = proto().doc_string();
    for (const onnx::OperatorSetIdProto& import : proto().opset_import()) {
      const std::string domain = without_alias(import.domain());
      const int most = domain.empty() ? newest_opset() : std::numeric_limits<int>::max();
      if (import.version() < 1 || import.version() > most)
        fail(cat("opset_import has the version ", import.version(), ". Give one from 1 to ", most, "."));
      if (!opsets_.emplace(domain, import.version()).second)
        fail(cat("opset_import has the domain ", toml_string(domain), " twice. Keep one."));
    }
    if (!opsets_.contains(""))
      fail(R"(the function does not say which opset it is written in. Start it with: <opset_import: ["" : 18]>)");
  }

  void read_parameters() {
    function_.attributes.assign(proto().attribute().begin(), proto().attribute().end());
    for (const onnx::AttributeProto& fallback : proto().attribute_proto()) {
      if (fallback.has_g() || !fallback.ref_attr_name().empty())
        fail(cat("the default of ", quote(fallback.name()), " must be a number, a text, a list or a tensor."));
      function_.attributes.push_back(fallback.name());
      function_.defaults.push_back(value_of(fallback));
    }
    for (const std::string& name : function_.attributes) {
      if (!declared_.insert(name).second) fail(cat("the attribute ", quote(name), " is listed twice. Keep one."));
    }
    std::map<std::string, DataType> types;
    for (const onnx::ValueInfoProto& info : proto().value_info())
      types[info.name()] = static_cast<DataType>(info.type().tensor_type().elem_type());
    for (const std::string& input : proto().input()) {
      if (input.empty()) fail("an input has no name. Name each, also one that the body does not read.");
      define(input);
      function_.input_types.push_back(types[input]);
    }
  }

  void check_against_standard() {
    const Op op = function_.op;
    if (!op.domain().empty() || !op_exists(op)) return;
    function_.opset = nearest_opset_with(op, opsets_.at(""));
    const Signature& signature = *find_signature(op, function_.opset);
    const std::string has = cat("at opset ", function_.opset, ", ", op, " has ");
    std::vector<std::string> known;
    std::ranges::transform(signature.attributes, std::back_inserter(known), &FormalAttribute::name);
    for (const std::string& name : function_.attributes) {
      if (signature.attribute(name)) continue;
      fail(cat(has, "no attribute ", quote(name), ". It has ", known.empty() ? "none" : join(known), "."));
    }
    if (proto().input_size() > signature.inputs.most)
      fail(cat(has, "at most ", counted(signature.inputs.most, "input"), ". List no more."));
    if (proto().output_size() > signature.outputs.most)
      fail(cat(has, "at most ", counted(signature.outputs.most, "output"), ". List no more."));
  }

  void check_node(const onnx::NodeProto& source, int nesting) {
    ++function_.nodes;
    const std::string domain = without_alias(source.domain());
    if (source.op_type().empty()) fail("the op's name is missing. Write a node as: y = Relu(x)");
    if (!opsets_.contains(domain)) {
      fail(cat("the domain of ", domain, ".", source.op_type(), " is not imported. Add it to the opset_import, as ",
               toml_string(domain), " : 1"));
    }
    Graph scratch;
    Node& node = scratch.add_node(Op::named(source.op_type(), domain), opsets_.at(domain));
    for (const std::string& input : source.input()) {
      if (!input.empty()) require_value(input);
      node.set_input(node.inputs().size(), input.empty() ? nullptr : &scratch.add_input(input));
    }
    for (const onnx::AttributeProto& attribute : source.attribute())
      node.attributes.emplace_back(attribute.name(), check_attribute(attribute, node, nesting));
    for (const std::string& output : source.output()) {
      output.empty() ? node.add_omitted_output() : define(node.add_output(output).name);
    }
    if (!op_exists(node.op)) return function_.calls.push_back({node.op, line_});
    if (op_version(node.op, node.opset) == 0) {
      fail(cat("opset ", node.opset, " has no ", node.op, ". Import one that has, such as ",
               nearest_opset_with(node.op, node.opset), "."));
    }
    if (const auto violation = form_violation(node)) fail(cat("this ", node.op, " is not valid: ", *violation, "."));
  }

  /// Returns a payload of its kind.
  Attribute::Payload check_attribute(const onnx::AttributeProto& attribute, const Node& node, int nesting) {
    if (const std::string& name = attribute.ref_attr_name(); !name.empty()) {
      if (!declared_.contains(name)) {
        fail(cat("the function has no attribute ", quote(name), ".", suggestion(name, function_.attributes),
                 " List it after the function's name, as in: ", function_.op, " <", name, "> (x)"));
      }
      const Signature* signature = find_signature(node.op, node.opset);
      return any_payload(signature ? signature->attribute(attribute.name()) : nullptr);
    }
    if (!attribute.has_g()) return value_of(attribute).payload;
    check_subgraph(attribute.g(), nesting + 1);
    return std::make_shared<Graph>();
  }

  void check_subgraph(const onnx::GraphProto& graph, int nesting) {
    if (nesting > kMostNesting) fail(cat("subgraphs nest more than ", kMostNesting, " deep here. Nest less."));
    scopes_.emplace_back();
    for (const onnx::ValueInfoProto& input : graph.input()) define(input.name());
    for (const onnx::TensorProto& initializer : graph.initializer()) {
      here([&] { return from_proto(initializer); });
      scopes_.back().insert(initializer.name());
    }
    for (const onnx::NodeProto& node : graph.node()) check_node(node, nesting);
    for (const onnx::ValueInfoProto& output : graph.output()) require_value(output.name());
    scopes_.pop_back();
  }

  Attribute value_of(const onnx::AttributeProto& attribute) const {
    return here([&] { return from_proto(attribute); });
  }

  /// Runs a reader of values, whose errors know no line.
  template <typename Read>
  std::invoke_result_t<Read> here(const Read& read) const try {
    return read();
  } catch (const InputError& error) {
    const std::string_view cause = error.what();  // Its way out, after a semicolon, is meant for a model's file.
    fail(cat("a value here is not valid: ", cause.substr(0, cause.rfind(';')), ". Write out all of its elements."));
  }

  void define(const std::string& name) {
    if (!scopes_.back().insert(name).second)
      fail(cat("the value ", quote(name), " is defined twice. Give each a name of its own."));
  }

  void require_value(const std::string& name) const {
    if (std::ranges::any_of(scopes_, [&](const auto& scope) { return scope.contains(name); })) return;
    fail(cat("the value ", quote(name), " is not defined. Make it an input, or compute it before it is read."));
  }

  FunctionText parsed_;
  WrittenFunction function_;
  int line_;  // Of what is being checked.
  std::map<std::string, int> opsets_;
  std::set<std::string> declared_;
  std::vector<std::set<std::string>> scopes_{1};  // The values so far, from the body's to the innermost subgraph's.
};

}  // namespace

void WrittenFunction::fail(int at_line, std::string_view problem) const {
  Setting{.file = file, .line = at_line}.fail(problem);
}

WrittenFunction read_function(std::string_view text, const Setting& place) {
  return FunctionReader(text, place).read();
}

}  // namespace onnxfit
