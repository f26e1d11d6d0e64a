// What a shell offers at Tab. The scripts in completions/ ask the program, so no list has to be kept in step.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace onnxfit {

inline constexpr std::string_view kCompleteCommand = "__complete";

/// `words` follow the program's name, and the last is the one being typed. Gives a line for each word that could stand
/// there, with a tab before its description if it has one. With none, the shell offers files.
std::string completions(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace onnxfit
