#include "verify/data_sets.h"

#include <onnx/onnx-data.pb.h>

#include <algorithm>
#include <filesystem>

#include "io/file.h"
#include "io/naming.h"
#include "io/proto.h"
#include "support/text.h"
#include "verify/compare.h"
#include "verify/npy.h"

namespace onnxfit::verify {
namespace {

namespace fs = std::filesystem;

/// Runs `read`. If it finds fault, the error first names the file.
template <typename Read>
auto in_file(const fs::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(cat(path.string(), ": ", error.what()));
  } catch (const fs::filesystem_error& error) {
    throw InputError(cat(path.string(), ": it cannot be read: ", error.code().message()));
  }
}

std::vector<fs::path> entries(const fs::path& folder) {
  auto paths = in_file(folder, [&] { return std::vector<fs::path>(fs::directory_iterator(folder), {}); });
  std::erase_if(paths, [](const fs::path& path) { return path.filename().string().starts_with('.'); });
  std::ranges::sort(paths);
  return paths;
}

template <typename Message>
Message parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) throw InputError(cat("it is not a serialized ", message.GetTypeName()));
  return message;
}

Datum from_sequence(const onnx::SequenceProto& proto) {
  Datum datum{Datum::Kind::Sequence, {}};
  for (const onnx::TensorProto& item : proto.tensor_values()) datum.items.push_back(from_proto(item));
  return datum;
}

Datum parse_pb(const std::string& bytes, Container container) {
  if (container == Container::Other) return {Datum::Kind::Opaque, {}};
  if (container == Container::Tensor) return from_proto(parse<onnx::TensorProto>(bytes));
  if (container == Container::Sequence) return from_sequence(parse<onnx::SequenceProto>(bytes));
  const auto optional = parse<onnx::OptionalProto>(bytes);
  if (optional.has_tensor_value()) return from_proto(optional.tensor_value());
  return optional.has_sequence_value() ? from_sequence(optional.sequence_value()) : Datum();
}

/// A tensor's name can hold characters that a file's cannot.
std::string as_file_name(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == ':'; }, '_');
  return name;
}

class SetReader {
 public:
  explicit SetReader(const Graph& graph) : inputs_(fed_inputs(graph)), outputs_(graph.outputs()) {}

  DataSet read_file(const fs::path& path) const {
    DataSet set{path.string()};
    in_file(path, [&] {
      if (path.extension() == ".npz") {
        for (auto& [name, tensor] : parse_npz(read_whole(path))) put(set, find(name), std::move(tensor));
      } else if (path.extension() != ".npy" && path.extension() != ".pb") {
        throw InputError("--data takes a folder, or a .npy, .npz or .pb file");
      } else {
        add(set, path, inputs_.size() == 1 ? Slot{inputs_.front(), true} : find(path.stem().string()));
      }
    });
    return set;
  }

  DataSet read_folder(const fs::path& folder) const {
    DataSet set{folder.string()};
    for (const fs::path& path : entries(folder)) {
      if (path.extension() != ".npy" && path.extension() != ".pb") continue;
      in_file(path, [&] { add(set, path, find(path.stem().string(), path.extension() == ".pb")); });
    }
    return set;
  }

 private:
  struct Slot {
    const Value* value = nullptr;
    bool is_input = false;
  };

  static void put(DataSet& set, const Slot& slot, Datum datum) {
    if (datum.kind != Datum::Kind::Opaque)
      (slot.is_input ? set.inputs : set.expected)[slot.value->name] = std::move(datum);
  }

  static void add(DataSet& set, const fs::path& path, const Slot& slot) {
    const Value& value = *slot.value;
    const Container container = value.declared ? value.declared->container : value.facts.container;
    put(set, slot, path.extension() == ".npy" ? parse_npy(read_whole(path)) : parse_pb(read_whole(path), container));
  }

  Slot by_position(const std::string& name) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (name == cat("input_", i) || name == cat("arr_", i)) return {inputs_[i], true};
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (name == cat("output_", i)) return {outputs_[i], false};
    }
    return {};
  }

  /// A tensor may itself be called "input_1". ONNX's own test data goes by position even then.
  Slot find(const std::string& name, bool position_first = false) const {
    const Slot numbered = by_position(name);
    if (numbered.value && position_first) return numbered;
    std::vector<std::string> known;
    for (const auto* values : {&inputs_, &outputs_}) {
      for (const Value* value : *values) {
        if (value->name == name || as_file_name(value->name) == name) return {value, values == &inputs_};
        if (known.size() < 8) known.push_back(quote(value->name));
      }
    }
    if (numbered.value) return numbered;
    throw InputError(cat("the model has no input or output ", quote(name), "; use a name such as ", join(known)));
  }

  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
};

/// Why the tensor does not suit the input, where --shape or a retype may be the cause. Throws if they cannot be.
std::optional<std::string> misfit(const TensorPtr& tensor, const Value& input, bool is_original) {
  const Facts& facts = input.facts;
  std::string why =
      cat("its ", quote(input.name), " is ", tensor->type(), tensor->dims(), ", and the model takes ", facts);
  const bool convertible = tensor->type() == facts.type || (is_plain(tensor->type()) && is_plain(facts.type));
  const bool same_rank = !facts.shape || facts.shape->size() == tensor->dims().size();
  const bool held =
      convertible && (tensor->type() == facts.type || (is_float(facts.type) && is_float(tensor->type())) ||
                      !difference(tensor, tensor->cast(facts.type), {0, 0}));
  if (!held || !same_rank) {
    if (is_original) throw InputError(why);
    return held ? why : cat(why, ", which cannot hold its values");
  }
  for (std::size_t axis = 0; facts.shape && axis < facts.shape->size(); ++axis) {
    if ((*facts.shape)[axis].value().value_or(tensor->dims()[axis]) != tensor->dims()[axis]) return why;
  }
  return std::nullopt;
}

std::optional<std::string> misfit(const DataSet& set, const Ports& inputs) {
  std::optional<std::string> why;
  for (const Port& port : inputs) {
    if (port.facts().container == Container::Other) return cat(quote(port.name()), " is no tensor or sequence");
    const auto given = set.inputs.find(port.name());
    if (given == set.inputs.end()) throw InputError(cat("it has nothing for the input ", quote(port.name())));
    for (const TensorPtr& tensor : given->second.items) {
      if (!why) why = misfit(tensor, *port.original, true);
      if (!why && port.rewritten) why = misfit(tensor, *port.rewritten, false);
    }
  }
  return why;
}

std::vector<DataSet> read_sets(const fs::path& path, const SetReader& reader) {
  const auto is_folder = [](const fs::path& entry) { return in_file(entry, [&] { return fs::is_directory(entry); }); };
  if (!is_folder(path)) {
    if (!fs::exists(path))
      throw InputError(cat(path.string(), ": there is no such file or folder to take --data from"));
    return {reader.read_file(path)};
  }
  std::vector<DataSet> sets;
  for (const fs::path& entry : entries(path)) {
    if (entry.extension() == ".npz") sets.push_back(reader.read_file(entry));
    if (entry.filename().string().starts_with("test_data_set") && is_folder(entry))
      sets.push_back(reader.read_folder(entry));
  }
  if (sets.empty()) sets.push_back(reader.read_folder(path));
  if (sets.front().inputs.empty() && sets.front().expected.empty()) {
    throw InputError(
        cat(path.string(), ": it holds no data; --data takes test_data_set_N/input_i.pb, .npy or .npz files"));
  }
  return sets;
}

}  // namespace

std::vector<DataSet> load_data_sets(const std::string& path, const Ports& inputs, const Graph& original,
                                    std::vector<Note>& skipped) {
  std::vector<DataSet> sets;
  for (DataSet& set : read_sets(path, SetReader(original))) {
    if (const auto why = in_file(set.name, [&] { return misfit(set, inputs); })) {
      skipped.push_back({"data-skipped", cat(set.name, " was skipped: ", *why)});
    } else {
      sets.push_back(std::move(set));
    }
  }
  return sets;
}

}  // namespace onnxfit::verify
