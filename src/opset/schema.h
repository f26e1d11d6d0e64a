// What the ONNX standard says of each op, without libonnx's heavy headers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace onnxfit {

/// The newest version of the standard domain that libonnx knows.
int newest_opset();
/// The IR version that came out with this opset, and at least 4: from there on, initializers need not be inputs.
int ir_version_for(int opset);

/// The opset that brought in the version of `op` which is in force at `opset`. 0 if there is none, or it was removed.
int op_version(Op op, int opset);

/// Whether any opset has or had the op.
bool op_exists(Op op);
/// The ops of a domain over all opsets, sorted.
std::vector<std::string> op_names(std::string_view domain = "");
/// The names that any version of the op gives to an attribute, an input or an output, sorted.
std::vector<std::string> attribute_names(Op op);
std::vector<std::string> input_names(Op op);
std::vector<std::string> output_names(Op op);

/// What the node's version calls the input or output at `index`. Empty if it has none there.
std::string_view input_name(const Node& node, std::size_t index);
std::string_view output_name(const Node& node, std::size_t index);
/// Where the node's version has the input of this name, whether or not the node omits it.
std::optional<int> input_index(const Node& node, std::string_view name);

/// The node's attribute, or else the default that the standard gives for it at the node's opset, or else null.
const Attribute* attribute_or_default(const Node& node, std::string_view name);

/// An integer list that the node holds as an attribute or as a constant input, whichever its version uses: Squeeze's
/// "axes", Slice's "starts". A single integer makes a list of one. None if it is absent or not constant.
std::optional<Ints> parameter_ints(const Node& node, std::string_view name);

/// How the node breaks its op's schema at its own opset (the numbers of inputs and outputs, attributes, and element
/// types as far as they are known). None if it keeps to it, or there is no such op.
std::optional<std::string> schema_violation(const Node& node);
/// An attribute or an input of the node, in words, that is neither in its op's schema at that opset, nor among the
/// first `inputs`, nor among `attributes`, which has spaces between.
std::optional<std::string> unknown_part(const Node& node, std::size_t inputs = 0, std::string_view attributes = "");
/// Whether a standard op has such a part, so that its meaning is not known.
bool is_opaque(const Node& node);
/// `schema_violation` without the element types.
std::optional<std::string> form_violation(const Node& node);

}  // namespace onnxfit
