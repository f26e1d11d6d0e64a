// Reads the options that are numbers. CLI11 would take 0,01 for 1, 011 for 9, and an empty word for none.
// All throw InputError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace onnxfit {

int parse_opset(const std::string& text);
std::int64_t parse_max_rows(const std::string& text);
std::uint64_t parse_seed(const std::string& text);
double parse_tolerance(std::string_view option, const std::string& text);
int parse_jobs(const std::string& text);
double parse_timeout(const std::string& text);
Shard parse_shard(std::string_view text);

}  // namespace onnxfit
