// Nodes, the values between them, and the graphs that own both. Pointers stay valid while other things change, and
// every edit takes constant time.
#pragma once

#include <absl/container/inlined_vector.h>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attribute.h"
#include "graph/facts.h"
#include "graph/op.h"

namespace onnxfit {

class Definitions;
class Node;

/// What the file says of a value. For a graph's inputs that is the truth; anywhere else it can be false.
struct Declaration {
  Container container = Container::Tensor;
  DataType type = DataType::Undefined;
  std::optional<Shape> shape;
  std::string extra;     ///< The ValueInfoProto's other fields, serialized.
  bool trusted = false;  ///< The user vouches for it, so analysis starts from it.
};

/// While one lives, it lists the nodes of older graphs that this thread reaches through `Value::producer`. A cache
/// learns from it how far upstream an outcome depends on the graph.
class Lookups {
 public:
  Lookups();
  Lookups(const Lookups&) = delete;
  Lookups& operator=(const Lookups&) = delete;
  /// Hands its nodes on to the one that it was made within.
  ~Lookups();

  void add(const Node& node);
  const std::vector<const Node*>& nodes() const { return nodes_; }

  static inline constinit thread_local Lookups* current = nullptr;

 private:
  Lookups* outer_;
  std::uint64_t newest_graph_;
  std::vector<const Node*> nodes_;
  std::vector<std::uint64_t> graphs_;  // The serial of each node's graph.
};

/// How far analysis takes the file's word about a node's results, where nothing proves it.
enum class Trust : std::uint8_t {
  Nothing,
  Ranks,  ///< An unknown op gives the declared ranks.
  All,    ///< It gives the declared sizes too, and no size that a Reshape is given is a 0 that means "copy".
};

/// One place where a value is read.
struct Use {
  Node* node;
  int index;
};

class Value {
 public:
  enum class Kind : std::uint8_t { Input, Initializer, Computed, Erased };

  Kind kind() const { return kind_; }
  /// Null unless it is computed.
  Node* producer() const {
    if (Lookups::current && producer_) Lookups::current->add(*producer_);
    return producer_;
  }
  /// The op that computes it, if any. Unlike `producer`, this is no lookup.
  Op producer_op() const;
  Graph& graph() const { return *graph_; }
  /// In no particular order. Reads from subgraphs count, and so does being an output of a graph (see `Graph::sink`).
  /// Reads from a patch do not count until it is spliced in.
  std::span<const Use> uses() const { return uses_; }
  bool is_graph_output() const { return output_uses_ > 0; }
  /// An initializer or a Constant node's output: what backends mean by "must be an initializer".
  bool is_stored() const;

  /// Sets `facts`, and has the readers analysed again if that changes anything.
  void set_facts(Facts other);
  /// Has the nodes that compute or read it analysed again.
  void outdate();

  std::string name;  ///< Empty for a value that we made and have not named yet.
  std::shared_ptr<const Declaration> declared;
  Range promised;                     ///< Bounds that a rule vouches for, which analysis could not derive.
  Extra extra;                        ///< Of an initializer's TensorProto.
  [[no_unique_address]] Facts facts;  ///< An initializer's tensor is `facts.constant`.
  bool feeds_shape = false;           ///< It ends up in a size: Reshape's shape, Slice's bounds and the like.

 private:
  friend class Node;
  friend class Graph;

  Kind kind_ = Kind::Computed;
  int output_uses_ = 0;
  Node* producer_ = nullptr;
  Graph* graph_ = nullptr;
  absl::InlinedVector<Use, 1> uses_;
};

class Node {
 public:
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Whether it is one of these: `node.is("Cast CastLike")`.
  bool is(const OpSet& ops) const { return ops.contains(op); }
  Graph& graph() const { return *graph_; }
  bool is_sink() const;

  /// An omitted input or output is null, and so is one past the end.
  const std::vector<Value*>& inputs() const { return inputs_; }
  const std::vector<Value*>& outputs() const { return outputs_; }
  Value* input(std::size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(std::size_t index = 0) const { return index < outputs_.size() ? outputs_[index] : nullptr; }

  /// Adds omitted inputs first if `index` is past the end.
  void set_input(std::size_t index, Value* value);
  void set_inputs(std::vector<Value*> values);
  Value& add_output(std::string name = "");
  void add_omitted_output() { outputs_.push_back(nullptr); }
  /// Erases the outputs from `count` on, which must be unused.
  void truncate_outputs(std::size_t count);

  const Attribute* attribute(std::string_view name) const;
  /// An attribute's payload, or null if it is absent or of another kind.
  template <typename Kind>
  const Kind* get(std::string_view name) const {
    const Attribute* found = attribute(name);
    return found ? found->as<Kind>() : nullptr;
  }
  void set(Attribute attribute);
  void unset(std::string_view name);
  std::vector<Graph*> subgraphs() const;

  Op op;
  std::string name;
  Attributes attributes;
  Extra extra;
  std::string_view made_by;  ///< The rule that made it. Empty for the user's own.
  int opset = 0;             ///< The version of its domain in which it is spelled. Nodes can differ in mid-rewrite.
  int origin = -1;           ///< Numbers the loaded model's nodes. A node that we made has that of the one it replaces.
  /// Where to look up what it computes, if the standard does not say. They outlive the model.
  const Definitions* definitions = nullptr;
  Trust trust = Trust::All;
  bool opaque = false;  ///< It has an attribute or an input that its op lacks, so its meaning is not known.
  /// The facts of its outputs are what `infer` would find. The functions above clear it, and so must any other edit.
  bool analysed = false;

 private:
  friend class Graph;

  static constexpr std::uint32_t kUnlisted = -1;

  /// Enters the node in the use list of an input, unless that belongs to the surroundings of a patch.
  void list_use(std::size_t index);

  Graph* graph_ = nullptr;
  std::list<Node>::iterator position_;
  std::vector<Value*> inputs_;
  absl::InlinedVector<std::uint32_t, 4> use_slots_;  // For each input, where its value's use list holds this node.
  std::vector<Value*> outputs_;
};

/// Nodes in running order. A node may read values of the graphs around its own.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Makes it a patch: its nodes read the values of older graphs without showing in their use lists.
  void detach() { floor_ = serial_; }
  /// Makes it a part of the same patch as `other`, if that is in one.
  void detach_like(const Graph& other) { floor_ = other.floor_; }

  /// For walking and for editing nodes. Add and remove them only through the functions below.
  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  std::vector<Value*> initializers() const;

  const std::vector<Value*>& outputs() const { return sink_.inputs(); }
  /// A node outside the list, whose inputs are the graph's outputs. Edit it to change them.
  Node& sink() { return sink_; }
  const Node& sink() const { return sink_; }

  /// Also appends it to `inputs`.
  Value& add_input(std::string name);
  /// Without a tensor, the caller sets the facts.
  Value& add_initializer(TensorPtr tensor, std::string name = "");
  /// A node without inputs or outputs, ahead of `before` or else at the end.
  Node& add_node(Op op, int opset, Node* before = nullptr);

  /// Its outputs must be unused.
  void erase(Node& node);
  /// An unused initializer. It leaves `inputs` too.
  void erase(Value& initializer);
  /// Moves all nodes and values of `patch` here, ahead of `before`.
  void splice(Node& before, Graph& patch);
  /// Puts its nodes into this order, and its initializers into that of their first readers.
  void reorder(std::span<Node* const> order);

  std::string name;
  std::vector<Value*> inputs;  ///< As the file lists them, so initializers can be among them.
  Node* owner = nullptr;       ///< The node that has this graph as an attribute.
  std::string extra;           ///< The GraphProto's other fields, serialized.

 private:
  friend class Node;
  friend class Lookups;
  static inline constinit std::atomic<std::uint64_t> count_ = 0;

  std::uint64_t serial_ = ++count_;
  std::uint64_t floor_ = 0;  // Its nodes leave the use lists of graphs with a lower serial alone.

  void take_in(Node& node);

  Value& add_value(Value::Kind kind, std::string name);

  mutable std::list<Value> initializers_;  // Erased ones stay, as they do among the other values.
  std::list<Value> values_;
  std::list<Node> nodes_;
  Node sink_;
};

/// Makes every reader of `from`, graph outputs included, read `to`. Names stay where they are.
void replace_uses(Value& from, Value& to);

/// Visits the nodes in running order, each before those of its subgraphs. `visit` must not erase any.
void for_each_node(Graph& graph, const std::function<void(Node&)>& visit);
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);

/// The inputs that a caller must feed: those without an initializer.
std::vector<Value*> fed_inputs(const Graph& graph);

/// What a report calls the node: its name, or else that of its first output.
std::string label(const Node& node);
/// The way to the node's graph from the main one, each step as "NODE/ATTRIBUTE".
std::vector<std::string> graph_path(const Node& node);

}  // namespace onnxfit
