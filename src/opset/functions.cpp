#include "opset/functions.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/proto.h"
#include "onnxfit/error.h"
#include "opset/schema.h"
#include "opset/signature.h"
#include "support/text.h"

namespace onnxfit {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::NodeProto;
using NodeProtos = google::protobuf::RepeatedPtrField<NodeProto>;

/// What one call makes of a function's parameters.
struct Arguments {
  std::map<std::string, AttributeProto> attributes;
  std::set<std::string> omitted;
};

FunctionBody none(std::string reason) { return {.reason = std::move(reason)}; }

/// A graph passes through protobuf as an attribute only if its values have names, and none lies outside it.
bool is_self_contained(const Graph& graph) {
  const auto is_inside = [&](const Value* value) {
    if (!value) return true;
    const Graph* home = &value->graph();
    while (home != &graph && home->owner) home = &home->owner->graph();
    return home == &graph && !value->name.empty();
  };
  bool contained = std::ranges::all_of(graph.outputs(), is_inside);
  for_each_node(graph, [&](const Node& node) {
    contained = contained && std::ranges::all_of(node.inputs(), is_inside);
    for (const Graph* inner : node.subgraphs())
      contained = contained && std::ranges::all_of(inner->outputs(), is_inside);
  });
  return contained;
}

/// The call, with stand-in names for its values, since they may have none.
NodeProto call_proto(const Node& call) {
  for (const Graph* graph : call.subgraphs()) {
    if (!is_self_contained(*graph)) throw InputError("its subgraph reads values from outside, or has been rewritten");
  }
  NodeProto proto = to_proto(call);
  for (int i = 0; i < proto.input_size(); ++i) proto.set_input(i, call.input(i) ? cat("input", i) : "");
  for (int i = 0; i < proto.output_size(); ++i) proto.set_output(i, call.output(i) ? cat("output", i) : "");
  return proto;
}

Arguments arguments_of(const NodeProto& call, const FunctionProto& function) {
  Arguments arguments;
  for (const AttributeProto& fallback : function.attribute_proto()) arguments.attributes[fallback.name()] = fallback;
  for (const AttributeProto& given : call.attribute()) arguments.attributes[given.name()] = given;
  for (int i = 0; i < function.input_size(); ++i) {
    if (i >= call.input_size() || call.input(i).empty()) arguments.omitted.insert(function.input(i));
  }
  return arguments;
}

/// An attribute that refers to one which is neither given nor has a default is left out.
void bind_arguments(NodeProtos& nodes, const Arguments& arguments) {
  for (NodeProto& node : nodes) {
    for (std::string& input : *node.mutable_input()) {
      if (arguments.omitted.contains(input)) input.clear();
    }
    google::protobuf::RepeatedPtrField<AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (AttributeProto& attribute : written) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) bind_arguments(*attribute.mutable_g()->mutable_node(), arguments);
        node.mutable_attribute()->Add(std::move(attribute));
      } else if (const auto given = arguments.attributes.find(attribute.ref_attr_name());
                 given != arguments.attributes.end()) {
        (*node.add_attribute() = given->second).set_name(attribute.name());
      }
    }
  }
}

/// The function as a model, with as many inputs as the call lists, and the outputs that it does not omit.
onnx::ModelProto as_model(FunctionProto function, const NodeProto& call) {
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    throw InputError(cat("its function has only ", counted(function.input_size(), "input"), " and ",
                         counted(function.output_size(), "output")));
  }
  bind_arguments(*function.mutable_node(), arguments_of(call, function));
  onnx::ModelProto model;
  model.mutable_opset_import()->Swap(function.mutable_opset_import());
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.mutable_node()->Swap(function.mutable_node());
  for (int i = 0; i < call.input_size(); ++i) graph.add_input()->set_name(function.input(i));
  for (int i = 0; i < call.output_size(); ++i) {
    if (!call.output(i).empty()) graph.add_output()->set_name(function.output(i));
  }
  return model;
}

/// Names would clash with those around the call, and with those of the next call.
void forget_names(Graph& graph, int origin) {
  for (Value* value : graph.inputs) value->name.clear();
  for (Value* value : graph.initializers()) value->name.clear();
  for (Node& node : graph.nodes()) {
    node.name.clear();
    node.origin = origin;
    for (Value* value : node.outputs()) {
      if (value) value->name.clear();
    }
    for (Graph* subgraph : node.subgraphs()) forget_names(*subgraph, origin);
  }
}

FunctionBody instantiate(FunctionProto function, const NodeProto& proto, const Node& call) {
  std::unique_ptr<Graph> graph = from_proto(as_model(std::move(function), proto)).graph;
  forget_names(*graph, call.origin);
  for_each_node(*graph, [&](Node& node) { node.definitions = call.definitions; });
  for (std::size_t i = 0; i < graph->inputs.size(); ++i) {
    graph->inputs[i]->declared = nullptr;
    if (call.input(i)) graph->inputs[i]->facts = call.input(i)->facts;
  }
  std::vector<Value*> outputs;
  std::size_t next = 0;
  for (const Value* wanted : call.outputs()) {
    const bool is_given = wanted && next < graph->outputs().size();
    Value* output = outputs.emplace_back(is_given ? graph->outputs()[next++] : nullptr);
    if (output) output->declared = nullptr;
  }
  graph->sink().set_inputs(std::move(outputs));
  return {.graph = std::move(graph)};
}

/// Of the opsets that have a body, the latest that the call's has reached, or else the first.
int nearest_version(const std::vector<int>& versions, int opset) {
  const auto later = std::ranges::upper_bound(versions, opset);
  return later == versions.begin() ? *later : *(later - 1);
}

void add_import(FunctionProto& function, const std::string& domain, int version) {
  onnx::OperatorSetIdProto& import = *function.add_opset_import();
  import.set_domain(domain);
  import.set_version(version);
}

FunctionProto fixed_function(const onnx::OpSchema& schema, int opset) {
  const int version = nearest_version(schema.function_opset_versions(), opset);
  FunctionProto function = *schema.GetFunction(version);
  function.clear_opset_import();
  add_import(function, schema.domain(), version);
  return function;
}

FunctionProto tailored_function(const onnx::OpSchema& schema, const NodeProto& proto, const Node& call) {
  std::vector<onnx::TypeProto> types;
  for (const Value* input : call.inputs()) {
    if (input && input->facts.type == DataType::Undefined) throw InputError("the types of its inputs must be known");
    types.push_back(input ? to_proto(input->facts) : onnx::TypeProto());
  }
  const int version = nearest_version(schema.context_dependent_function_opset_versions(), call.opset);
  FunctionProto function;
  if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(proto, types), function, version)) {
    throw InputError("the standard does not define this form of it in simpler ops");
  }
  return function;
}

void add_standard_defaults(FunctionProto& function, const Node& call) {
  const Signature* signature = find_signature(call.op, call.opset);
  if (!signature) return;
  for (const FormalAttribute& formal : signature->attributes) {
    if (formal.fallback) *function.add_attribute_proto() = to_proto(*formal.fallback);
  }
}

std::string overload_of(const Node& call) {
  NodeProto rest;
  return rest.ParseFromString(call.extra) ? rest.overload() : "";
}

}  // namespace

const LocalFunction* find_function(const Model& model, const Node& call) {
  const auto found = std::ranges::find_if(model.functions, [&](const LocalFunction& function) {
    if (function.name != call.op.name()) return false;
    const bool same_domain =
        function.domain == call.op.domain() || (call.op.domain().empty() && function.domain == "ai.onnx");
    return same_domain && function.overload == overload_of(call);
  });
  return found == model.functions.end() ? nullptr : &*found;
}

FunctionBody local_function_body(const Model& model, const Node& call) {
  const LocalFunction* local = find_function(model, call);
  FunctionProto function;
  if (!local || !function.ParseFromString(local->proto)) return none("the model does not define it as a function");
  for (const OpsetImport& import : model.imports) {
    const auto is_same = [&](const onnx::OperatorSetIdProto& own) {
      return own.domain() == import.domain || (import.is_standard() && OpsetImport{own.domain()}.is_standard());
    };
    if (std::ranges::none_of(function.opset_import(), is_same)) add_import(function, import.domain, import.version);
  }
  try {
    return instantiate(std::move(function), call_proto(call), call);
  } catch (const InputError& error) {
    return none(error.what());
  }
}

FunctionBody function_body(const LocalFunction& function, const Node& call) try {
  FunctionProto parsed;
  if (!parsed.ParseFromString(function.proto)) return none("its function cannot be read");
  add_standard_defaults(parsed, call);
  NodeProto proto = call_proto(call);
  while (!proto.input().empty() && proto.input().rbegin()->empty()) proto.mutable_input()->RemoveLast();
  while (proto.output_size() > parsed.output_size()) proto.mutable_output()->RemoveLast();
  return instantiate(std::move(parsed), proto, call);
} catch (const InputError& error) {
  return none(error.what());
}

FunctionBody standard_function_body(const Node& call) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(to_text(call.op), call.opset, std::string(call.op.domain()));
  if (!schema || (!schema->HasFunction() && !schema->HasContextDependentFunction())) {
    return none("the standard does not define it in simpler ops");
  }
  if (auto violation = form_violation(call)) return none(*violation);
  try {
    const NodeProto proto = call_proto(call);
    FunctionProto function =
        schema->HasFunction() ? fixed_function(*schema, call.opset) : tailored_function(*schema, proto, call);
    add_standard_defaults(function, call);
    return instantiate(std::move(function), proto, call);
  } catch (const std::runtime_error& error) {  // Ours, and those of libonnx's builders.
    return none(error.what());
  }
}

}  // namespace onnxfit
