// What the user tells us about a model, beyond what its file says.
#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "onnxfit/note.h"
#include "onnxfit/options.h"
#include "options/shape_option.h"
#include "options/value_option.h"

namespace onnxfit {

/// How the overrides changed a model.
struct Edits {
  std::vector<Note> interface_changes;
  std::vector<Note> assumptions;

  bool any() const { return !interface_changes.empty() || !assumptions.empty(); }
};

/// --shape, --dim, --value, --tensor and --assume-known-opset. What names nothing in a model is passed over.
class Overrides {
 public:
  /// Throws InputError for a misspelled value.
  explicit Overrides(const Options& options);

  /// One sentence for each name that the model does not have, with the nearest that it does.
  std::vector<std::string> unknown_names(const Model& model) const;
  /// Takes those names out of the options, since a command for this model alone would refuse them.
  void drop_unknown_names(const Model& model, Options& options) const;

  /// Applies --tensor, which adds to what we know and leaves the model what it was.
  void declare(Model& model) const;
  /// Applies the others. Throws InputError if a size contradicts the model, or another that was given.
  Edits edit(Model& model) const;

  /// If any value is given, makes it a fact of its input and analyses the model anew. The graph stays as its file has
  /// it, so that verification can run that file on those values.
  void pin_values(Model& model) const;

 private:
  /// Applies the sizes and the values to the inputs' facts. Returns a note for each changed input.
  std::vector<Note> fix_inputs(Model& model) const;

  std::vector<NamedShape> shapes_;
  std::vector<NamedSize> sizes_;
  std::vector<NamedValue> values_;
  std::vector<NamedTensor> tensors_;
  bool assume_known_opset_;
  bool starts_inside_;
};

/// Gives inputs these sizes, and a named size its number wherever it occurs. Returns a note for each changed input.
std::vector<Note> fix_sizes(Model& model, const std::vector<NamedShape>& shapes, const std::vector<NamedSize>& sizes);

/// Writes into the outputs' declarations the sizes that analysis found to be static.
void declare_static_outputs(Model& model);

}  // namespace onnxfit
