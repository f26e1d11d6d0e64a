// Reads the notations of a target file from its settings. All of these throw InputError.
#pragma once

#include <map>
#include <string>

#include "target/file/setting.h"
#include "target/limit.h"

namespace onnxfit {

using TypeSets = std::map<std::string, Types>;

/// "7-11", or a number.
Interval read_interval(const Setting& setting);
/// `name` is the setting's key or a part of its text.
DataType read_type(const Setting& setting, const std::string& name);
Types read_types(const Setting& setting, const TypeSets& sets);
Slot read_slot(const Setting& setting, const std::string& name);
/// Gives the qualified name.
std::string read_op_name(const Setting& setting, const std::string& name);
/// Fails if the op's domain is one of the standard's, and has no such op.
void check_op_exists(const Setting& setting, const std::string& name);

/// Whether the limit's `versions` hold this one.
bool applies_to_version(const Setting& limit, const std::optional<Version>& version);
Limit read_limit(const Setting& setting, const TypeSets& sets);
/// Fails on an attribute or a parameter that none of the limit's ops has.
void check_attribute_names(const Setting& setting, const Limit& limit);

}  // namespace onnxfit
