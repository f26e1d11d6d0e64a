#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "onnxfit/note.h"
#include "rewrite/rule.h"

namespace onnxfit {

/// What the report must say of a rewrite.
struct Record {
  std::vector<const Rule*> rules;  ///< In the order of their use, with repeats.
  std::vector<Note> assumptions;
  std::vector<Note> warnings;
  std::vector<Note> fp16_hazards;

  void absorb(const Record& other);
  bool approximates() const;
};

/// The assumption under which a 0 in a Reshape's computed shape cannot mean "copy".
Note no_empty_axis();

/// Appends the notes that are not there yet.
void add_notes(std::vector<Note>& notes, const std::vector<Note>& more);

/// Nodes that could replace one node. They read values of the graph around them, but are no part of it until they
/// are spliced in, so dropping a patch undoes everything.
class Patch {
 public:
  Patch() : results_(holder_.add_node("", 0)) {
    graph.detach();
    holder_.detach_like(graph);
  }

  Graph graph;
  Record record;

  /// One for each output of the replaced node; null for those that nothing reads.
  const std::vector<Value*>& results() const { return results_.inputs(); }
  void set_results(std::vector<Value*> values) { results_.set_inputs(std::move(values)); }

 private:
  // The results need a reader, which keeps them alive and follows replacements. The graph's own sink would make them
  // graph outputs, which some backends treat specially.
  Graph holder_;
  Node& results_;
};

/// Appends a node that reads the same values, and whose outputs have the same facts.
Node& copy_into(Graph& graph, const Node& node);

/// Adds what the node reads from its own graph or those around it, through its subgraphs too.
void add_reads(const Node& node, std::vector<Value*>& reads);

/// Whether nothing reads any of its outputs.
bool is_unused(const Node& node);

/// How far a clean-up reaches.
enum class Reach {
  OwnGraph,  ///< For the graph of a patch, which must leave its surroundings alone.
  Model,
};

/// Erases those of `values` that nothing reads any more, and then whatever that orphans.
/// Returns the `origin` of each of the user's nodes that went.
std::vector<int> erase_orphans(std::vector<Value*> values, const Graph& graph, Reach reach);

/// Erases every node and initializer that does not lead to a result. The rest are put into the order in which the
/// results need them, since the order in which a rule's C++ evaluates its operands is up to the compiler.
void erase_unused(Patch& patch);

/// Puts the patch in the place of `node`. Its results take over the names and the facts of the outputs.
/// Returns the `origin` of each of the user's nodes that went.
std::vector<int> splice(Node& node, Patch& patch, Reach reach);

}  // namespace onnxfit
