# Writes OUTPUT, a header with the codes that the sources under ROOT give to notes, for --fail-on to check spellings by.
# A code is a word with dashes that opens a list of arguments, or any word that opens those of a function for notes.
file(GLOB_RECURSE sources ${ROOT}/src/*.cpp ${ROOT}/passes/*.cpp)
foreach(source IN LISTS sources)
  file(READ ${source} text)
  string(REGEX MATCHALL "[({][ \n]*\"[a-z][a-z0-9]*(-[a-z0-9]+)+\",|(assume|warn|Note)[({][ \n]*\"[a-z]+\"," found "${text}")
  string(REGEX MATCHALL "\"[a-z0-9-]+\"" found "${found}")
  list(APPEND codes ${found})
endforeach()
list(REMOVE_DUPLICATES codes)
list(SORT codes)
list(JOIN codes ",\n    " codes)
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#pragma once

#include <array>
#include <string_view>

namespace onnxfit {

inline constexpr auto kCodes = std::to_array<std::string_view>({
    ${codes},
});

}  // namespace onnxfit
")
