// Tensors whose elements are in files beside the model.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnx {
class TensorProto;
}

namespace onnxfit {

class Staging;

/// Finds the external data of one model, and lets none of it come from outside the model's folder.
class ExternalReader {
 public:
  explicit ExternalReader(std::string model_path) : model_path_(std::move(model_path)) {}

  /// `bytes` is the length to assume if the tensor states none. Throws InputError.
  FileSpan locate(const onnx::TensorProto& proto, std::int64_t bytes);
  /// The files that tensors were located in.
  const std::vector<FileStamp>& stamps() const { return stamps_; }

 private:
  FileSpan whole_file(const std::string& location) const;

  std::string model_path_;
  std::map<std::string, FileSpan> files_;
  std::vector<FileStamp> stamps_;
};

/// A tensor, and the message that has yet to say where its elements are.
struct Unplaced {
  TensorPtr tensor;
  onnx::TensorProto* proto;
};

/// Writes the elements into one new file, points the messages at it, and returns its name: `NAME.HASH.data` for the
/// destination NAME. Being named after its content, it can replace no file that another model needs.
std::string write_external_data(const std::vector<Unplaced>& tensors, Staging& staging);

/// The file of that kind which the model at `destination` refers to, or "".
std::string own_data_of(const std::string& destination);

/// Removes the file `name` beside `destination`, unless `source` or a model in that folder refers to it.
void remove_unused_data(const std::string& name, const std::string& destination, const std::string& source);

}  // namespace onnxfit
