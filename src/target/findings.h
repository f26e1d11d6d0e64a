// The checks that the review of a node shares with that of the frame.
#pragma once

#include <optional>

#include "target/legality.h"
#include "target/table.h"

namespace onnxfit {

/// Whether the user has said to keep this node as it is.
bool is_allowed(const Node& node, const Table& table);
/// Whether the backend takes the node as a plugin, and the standard has no say in it.
bool is_custom_plugin(const Node& node, const Table& table);

std::optional<Finding> limit_finding(const Limit& limit, const Subject& subject);

/// What the backend has against the type or the elements of a stored value. `reader` is null if no node reads it.
std::optional<Finding> storage_finding(const Value& value, const Node* reader, const Table& table);

/// The finding for a feature that the backend lacks. Its code is the feature's key, with dashes.
Finding feature_finding(Feature feature, const Table& table);

/// Appends it unless the list says the same of the same thing already.
void add_finding(std::vector<Finding>& findings, std::optional<Finding> finding);

}  // namespace onnxfit
