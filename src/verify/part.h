// Runs a model, or some of it.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/queries.h"
#include "verify/real_rows.h"
#include "verify/session.h"

namespace onnxfit::verify {

using NodeSet = std::unordered_set<const Node*>;

/// Some of a model's main graph.
struct Part {
  const Model* model = nullptr;
  NodeSet left_out;
  /// Their readers get them from outside, as if they were inputs. A node that computes one may still run.
  std::map<std::string, Facts> fed;
  std::set<std::string> outputs;   ///< As the part computes them, even where they are also fed.
  std::vector<PaddedAxis> padded;  ///< A run gives only the real rows of these outputs.
};

Part whole(const Model& model);

class Runner {
 public:
  /// The model's file, as it is but for `use_exact_kernels`. A model without one is run as a copy.
  explicit Runner(const Model& model);
  /// A copy, spelled in an opset that ONNX Runtime has, in which no size has a name. `amend` may add to it.
  explicit Runner(const Part& part, const std::function<void(Graph&, int opset)>& amend = nullptr);

  /// Converts each input to the element type that this model takes. What another part has `passed` goes in as it is.
  RunResult run(const Data& inputs, const Data& passed = {});
  bool loaded() const { return session_ && session_->loaded().ok(); }
  /// The node of a part that a fault's message names, if any. The message then names it as the model does.
  const Node* culprit(std::string& message) const;
  /// Whether some node of a part is in another version of its op than in the model.
  bool respelled() const { return respelled_; }

 private:
  struct Input {
    std::string name;
    std::string fed_as;
    DataType type;
  };

  Runner() = default;

  std::vector<Input> inputs_;
  std::vector<const Node*> nodes_;  // A node of the copy is named after its place here.
  std::vector<PaddedAxis> padded_;
  bool respelled_ = false;
  std::string obstacle_;  // Why there is no session, if there is none.
  std::unique_ptr<Session> session_;
};

}  // namespace onnxfit::verify
