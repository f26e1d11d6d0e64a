// From messages to the graph. Each field is cleared once it is modelled, and what remains becomes `extra`.
#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "io/functions.h"
#include "io/limits.h"
#include "io/messages.h"
#include "io/naming.h"
#include "io/scope.h"
#include "io/thin_file.h"
#include "support/text.h"

namespace onnxfit {
namespace {

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

/// Before IR 2, and in some hand-made models, only the field that is set tells.
onnx::AttributeProto::AttributeType kind_of(const onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  if (!proto.ref_attr_name().empty()) return Proto::UNDEFINED;
  if (proto.type() != Proto::UNDEFINED) return proto.type();
  if (proto.has_i()) return Proto::INT;
  if (proto.has_f()) return Proto::FLOAT;
  if (proto.has_s()) return Proto::STRING;
  if (proto.has_t()) return Proto::TENSOR;
  if (proto.has_g()) return Proto::GRAPH;
  if (!proto.ints().empty()) return Proto::INTS;
  if (!proto.floats().empty()) return Proto::FLOATS;
  return proto.strings().empty() ? Proto::UNDEFINED : Proto::STRINGS;
}

/// A repeated field, whose messages may still be serialized. One of those is valid until the next is asked for.
template <typename Message>
class Messages {
 public:
  Messages(google::protobuf::RepeatedPtrField<Message>& parsed, std::span<const std::string_view> unparsed)
      : parsed_(parsed), unparsed_(unparsed) {}

  int size() const { return parsed_.size() + static_cast<int>(unparsed_.size()); }

  Message& operator[](int index) {
    if (index < parsed_.size()) return parsed_[index];
    parse_piece(unparsed_[index - parsed_.size()], current_);
    return current_;
  }

 private:
  google::protobuf::RepeatedPtrField<Message>& parsed_;
  std::span<const std::string_view> unparsed_;
  Message current_;
};

class Reader {
 public:
  Reader(const std::vector<OpsetImport>& imports, LocateTensor locate) : locate_(std::move(locate)) {
    for (const OpsetImport& import : imports) opsets_.emplace(plain_domain(import.domain), import.version);
  }

  bool met_disorder() const { return met_disorder_; }
  bool met_sparse_initializers() const { return met_sparse_initializers_; }

  std::string rest_of(google::protobuf::Message& message) const {
    if (message.ByteSizeLong() == 0) return "";
    embed_tensors(message, locate_);
    return message.SerializeAsString();
  }

  Attribute read(onnx::AttributeProto& proto, Scope* scope) {
    Attribute attribute(proto.name(), take_payload(proto, scope));
    proto.clear_name();
    if (!attribute.as<OpaqueAttribute>()) proto.clear_type();
    attribute.extra = rest_of(proto);
    return attribute;
  }

  void read(onnx::GraphProto& proto, Graph& graph, Scope* outer, const Unparsed& unparsed = {}) {
    Messages nodes(*proto.mutable_node(), unparsed.nodes);
    Messages tensors(*proto.mutable_initializer(), unparsed.initializers);
    Scope scope(outer, nodes.size() + tensors.size() + proto.input_size());
    read_initializers(tensors, proto, graph, scope);
    for (onnx::ValueInfoProto& input : *proto.mutable_input()) read_input(input, graph, scope);
    read_nodes(nodes, graph, scope);
    for (onnx::ValueInfoProto& output : *proto.mutable_output()) {
      Value* value = scope.use(output.name());
      if (!value) malformed(cat("the output ", quote(output.name()), " is undefined: no node computes it"));
      graph.sink().set_input(graph.outputs().size(), value);
      if (&value->graph() == &graph) declare(*value, output);
    }
    for (onnx::ValueInfoProto& info : *proto.mutable_value_info()) {
      if (Value* value = scope.find_own(info.name())) declare(*value, info);
    }
    graph.name = proto.name().empty() ? "graph" : proto.name();  // Only ONNX's checker minds, and it wants one.
    proto.clear_name();
    proto.clear_initializer();
    proto.clear_sparse_initializer();
    proto.clear_input();
    proto.clear_node();
    proto.clear_output();
    proto.clear_value_info();
    graph.extra = rest_of(proto);
  }

 private:
  static void declare(Value& value, onnx::ValueInfoProto& proto, bool is_input = false) {
    if (value.declared) return;
    value.declared = reading("value", value.name, [&] { return read_declaration(proto, is_input); });
  }

  static void read_input(onnx::ValueInfoProto& proto, Graph& graph, Scope& scope) {
    if (Value* initializer = scope.find_own(proto.name()); initializer && !initializer->declared) {
      graph.inputs.push_back(initializer);
      return declare(*initializer, proto);
    }
    Value& input = graph.add_input(proto.name());
    scope.define(input);
    declare(input, proto, true);
    input.facts = {
        .container = input.declared->container, .type = input.declared->type, .shape = input.declared->shape};
  }

  void read_initializers(Messages<onnx::TensorProto>& tensors, onnx::GraphProto& proto, Graph& graph, Scope& scope) {
    const auto add = [&](onnx::TensorProto& named, const auto& read) {
      Value& value = graph.add_initializer(reading("initializer", named.name(), read), named.name());
      scope.define(value);
      named.clear_name();
      clear_tensor(named);
      value.extra = named.SerializeAsString();
    };
    for (int i = 0; i < tensors.size(); ++i) {
      onnx::TensorProto& tensor = tensors[i];
      add(tensor, [&] { return read_tensor(tensor, locate_); });
    }
    for (onnx::SparseTensorProto& sparse : *proto.mutable_sparse_initializer()) {
      met_sparse_initializers_ = true;
      add(*sparse.mutable_values(), [&] { return read_sparse_tensor(sparse, locate_, dense_budget_); });
    }
  }

  /// The file may list nodes in any order, so one that may read a name which is not defined yet waits for all others.
  void read_nodes(Messages<onnx::NodeProto>& sources, Graph& graph, Scope& scope) {
    std::vector<std::pair<int, Node*>> waiting;
    for (int i = 0; i < sources.size(); ++i) {
      onnx::NodeProto& source = sources[i];
      std::vector<Value*> inputs(source.input_size());
      bool waits = std::ranges::any_of(source.attribute(), &onnx::AttributeProto::has_g);
      scope.enter(i);
      for (int k = 0; k < source.input_size(); ++k) {
        inputs[k] = scope.use_own(source.input(k));
        waits = waits || (!inputs[k] && !source.input(k).empty());
      }
      const std::string_view domain = plain_domain(source.domain());
      const auto opset = opsets_.find(domain);
      Node& node = graph.add_node(Op::named(source.op_type(), domain), opset == opsets_.end() ? 0 : opset->second);
      node.name = source.name();
      for (const std::string& name : source.output()) {
        if (name.empty()) {
          node.add_omitted_output();
        } else {
          scope.define(node.add_output(name), i);
        }
      }
      waits ? void(waiting.emplace_back(i, &node)) : complete(source, node, std::move(inputs), scope);
    }
    for (const auto& [index, node] : waiting) {
      scope.enter(index);
      onnx::NodeProto& source = sources[index];
      complete(source, *node, inputs_of(source, *node, scope), scope);
    }
    scope.leave();
    if (scope.is_sorted()) return;
    met_disorder_ = true;
    scope.sort(graph.nodes());
  }

  static std::vector<Value*> inputs_of(const onnx::NodeProto& proto, const Node& node, Scope& scope) {
    std::vector<Value*> inputs;
    inputs.reserve(proto.input_size());
    for (const std::string& name : proto.input()) {
      if (inputs.emplace_back(scope.use(name)) || name.empty()) continue;
      malformed(cat("the value ", quote(name), ", which node ", quote(label(node)), " reads, is undefined"));
    }
    return inputs;
  }

  void complete(onnx::NodeProto& proto, Node& node, std::vector<Value*> inputs, Scope& scope) {
    node.set_inputs(std::move(inputs));

    const std::string_view name = node.name.empty() && node.output() ? node.output()->name : node.name;
    node.attributes.reserve(proto.attribute_size());
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      if (node.is("Constant") && attribute.name() == "sparse_value" && densify(attribute, node)) continue;
      const auto read_it = [&] { return read(attribute, &scope); };
      node.attributes.push_back(attribute.has_g() ? read_it() : reading("node", name, read_it));
    }
    for (Graph* subgraph : node.subgraphs()) subgraph->owner = &node;

    proto.clear_op_type();
    proto.clear_domain();
    proto.clear_name();
    proto.clear_input();
    proto.clear_output();
    proto.clear_attribute();
    node.extra = proto.SerializeAsString();
  }

  /// Gives a sparse Constant a dense `value`, unless that is past our limits. Then it is carried along unread.
  bool densify(const onnx::AttributeProto& proto, Node& constant) {
    try {
      std::int64_t budget = dense_budget_;
      constant.attributes.emplace_back("value", read_sparse_tensor(proto.sparse_tensor(), locate_, budget));
      dense_budget_ = budget;
      met_sparse_initializers_ = true;
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  Attribute::Payload take_payload(onnx::AttributeProto& proto, Scope* scope) {
    using Proto = onnx::AttributeProto;
    if (!proto.graphs().empty())
      throw InputError("attributes that hold a list of graphs are not supported; give each graph its own");
    Attribute::Payload payload;
    switch (kind_of(proto)) {
      case Proto::INT:
        payload = proto.i();
        proto.clear_i();
        break;
      case Proto::FLOAT:
        payload = proto.f();
        proto.clear_f();
        break;
      case Proto::STRING:
        payload = proto.s();
        proto.clear_s();
        break;
      case Proto::TENSOR:
        payload = read_tensor(proto.t(), locate_);
        clear_tensor(*proto.mutable_t());
        if (proto.t().ByteSizeLong() == 0) proto.clear_t();
        break;
      case Proto::GRAPH:
        read(*proto.mutable_g(), *payload.emplace<GraphPtr>(std::make_shared<Graph>()), scope);
        proto.clear_g();
        break;
      case Proto::INTS:
        payload = Ints(proto.ints().begin(), proto.ints().end());
        proto.clear_ints();
        break;
      case Proto::FLOATS:
        payload = std::vector<float>(proto.floats().begin(), proto.floats().end());
        proto.clear_floats();
        break;
      case Proto::STRINGS:
        payload = std::vector<std::string>(proto.strings().begin(), proto.strings().end());
        proto.clear_strings();
        break;
      default:
        break;
    }
    return payload;
  }

  LocateTensor locate_;
  std::map<std::string, int, std::less<>> opsets_;
  std::int64_t dense_budget_ = kMostDensifiedBytes;
  bool met_disorder_ = false;
  bool met_sparse_initializers_ = false;
};

bool repeats_placeholder(const Graph& graph) {
  HashSet<std::string> names;
  for (const Value* input : fed_inputs(graph)) {
    for (const Dim& size : input->facts.shape.value_or(Shape{})) {
      if (is_placeholder(size.name()) && !names.insert(size.name()).second) return true;
    }
  }
  return false;
}

OpsetImport read_import(const onnx::OperatorSetIdProto& proto) {
  if (proto.version() < 0 || proto.version() > std::numeric_limits<int>::max()) {
    malformed(cat("it imports the domain ", quote(proto.domain()), " at the impossible version ", proto.version()));
  }
  return {proto.domain(), static_cast<int>(proto.version())};
}

/// Of several imports of one domain, the standard lets the highest count. Backends take the first or the last.
void settle_imports(Model& model) {
  std::map<std::string_view, int> highest;
  for (const OpsetImport& import : model.imports) {
    int& version = highest[plain_domain(import.domain)];
    version = std::max(version, import.version);
  }
  for (OpsetImport& import : model.imports) {
    const int version = highest.at(plain_domain(import.domain));
    if (import.version == version) continue;
    const std::string both = cat("The file imports ", import.is_standard() ? "ONNX" : quote(import.domain),
                                 " at both opset ", std::exchange(import.version, version), " and ", version);
    model.flaws.push_back({"repeated-import", both + ", and backends differ on which counts."});
    model.guesses.push_back({"repeated-import", both + ". The higher is taken, as the standard says."});
  }
}

/// ONNX wants each key once. Readers take the last entry, so an earlier one that differs gets a number after its key.
void read_metadata(const onnx::ModelProto& proto, Model& model) {
  std::map<std::string, std::string> last;
  for (const auto& entry : proto.metadata_props()) last[entry.key()] = entry.value();
  std::set<std::pair<std::string, std::string>> seen;
  int number = 0;
  for (const auto& entry : proto.metadata_props()) {
    if (!seen.emplace(entry.key(), entry.value()).second) continue;
    std::string key = entry.key();
    if (last.at(key) != entry.value()) {
      while (last.contains(key)) key = cat(entry.key(), ".", ++number);
    }
    model.metadata.emplace_back(key, entry.value());
  }
}

}  // namespace

Model read_model(onnx::ModelProto& proto, const LocateTensor& locate, const Unparsed& unparsed) {
  check_functions(proto);
  Model model;
  model.ir_version = proto.ir_version();
  std::ranges::transform(proto.opset_import(), std::back_inserter(model.imports), read_import);
  settle_imports(model);
  read_metadata(proto, model);

  Reader reader(model.imports, locate);
  reader.read(*proto.mutable_graph(), *model.graph, nullptr, unparsed);
  if (reader.met_disorder()) {
    model.flaws.push_back({"node-order", "The file lists a node ahead of one that it reads from, which ONNX forbids."});
  }
  model.tied_placeholders = repeats_placeholder(*model.graph);
  model.sparse_initializers = reader.met_sparse_initializers();
  int origin = 0;
  for_each_node(*model.graph, [&](Node& node) { node.origin = origin++; });

  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    model.functions.push_back({function.domain(), function.name(), function.overload(),
                               reading("function", function.name(), [&] { return reader.rest_of(function); })});
  }
  proto.clear_ir_version();
  proto.clear_opset_import();
  proto.clear_metadata_props();
  proto.clear_graph();
  proto.clear_functions();
  model.extra = reader.rest_of(proto);
  return model;
}

Attribute from_proto(const onnx::AttributeProto& proto) {
  onnx::AttributeProto spent = proto;
  return Reader({}, nullptr).read(spent, nullptr);
}

Model from_proto(onnx::ModelProto proto) { return read_model(proto, nullptr); }

}  // namespace onnxfit
