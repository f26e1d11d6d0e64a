#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "onnxfit/note.h"

namespace onnxfit {

struct OpsetImport {
  std::string domain;  ///< As the file spells it: the standard one is "" or "ai.onnx".
  int version = 0;

  bool is_standard() const { return domain.empty() || domain == "ai.onnx"; }
};

/// A function that the model defines for itself.
struct LocalFunction {
  std::string domain;
  std::string name;
  std::string overload;
  std::string proto;  ///< The FunctionProto, serialized.
};

/// What tells a file from another that takes its place, and from itself once it has been written to.
struct FileStamp {
  std::string path;
  std::uint64_t inode = 0;
  std::int64_t size = -1;
  std::int64_t modified = 0;  ///< In nanoseconds.

  bool operator==(const FileStamp&) const = default;
};

struct Model {
  /// The version of the standard domain; 0 if the model imports none.
  int opset() const {
    for (const OpsetImport& import : imports) {
      if (import.is_standard()) return import.version;
    }
    return 0;
  }

  /// Empty if it has no such key.
  std::string metadata_value(std::string_view key) const;
  /// Adds the key if it is not there.
  std::string& metadata_entry(std::string_view key);

  std::string path;  ///< The file that it was loaded from, if any.
  std::int64_t ir_version = 0;
  std::vector<OpsetImport> imports;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<LocalFunction> functions;
  std::vector<std::pair<std::string, std::string>> metadata;
  bool external_data = false;  ///< Its weights are in files beside it. They are saved that way unless this is cleared.
  bool sparse_initializers = false;  ///< Its file has some. They are loaded, and so saved, as dense ones.
  bool typed_halves = false;         ///< Its file has float16 data in `int32_data`. That is saved as `raw_data`.
  bool tied_placeholders = false;    ///< Its file names several input sizes "?" or the like. Saving names each anew.
  std::vector<Note> flaws;           ///< What ONNX forbids and its file does, such as listing nodes out of order.
  std::vector<Note> guesses;         ///< Where its file can be read in two ways, and which was taken.
  std::vector<FileStamp> sources;    ///< Its file and then those of its external data, as they were when it was loaded.
  std::string extra;                 ///< The ModelProto's other fields, serialized.
};

/// A copy with all facts, which shares the tensors.
Model clone(const Model& model);

}  // namespace onnxfit
