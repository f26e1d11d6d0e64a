#include "verify/data_sets.h"

#include <onnx/onnx-data.pb.h>

#include <algorithm>
#include <filesystem>

#include "io/file.h"
#include "io/naming.h"
#include "io/npy.h"
#include "io/proto.h"
#include "support/text.h"
#include "verify/compare.h"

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

/// The name that a .pb file gives its contents, if it is a tensor's.
std::string name_within(const std::string& bytes) {
  onnx::TensorProto tensor;
  return tensor.ParseFromString(bytes) && tensor.has_data_type() ? tensor.name() : "";
}

/// In lower case.
std::string extension_of(const fs::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return extension;
}

bool holds_one_value(const fs::path& path) { return extension_of(path) == ".npy" || extension_of(path) == ".pb"; }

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
      if (extension_of(path) == ".npz") {
        for (const auto& [name, tensor] : parse_npz(read_whole(path))) put(set, find(name), tensor);
      } else if (!holds_one_value(path)) {
        throw InputError("--data takes a folder, or a .npy, .npz or .pb file");
      } else {
        std::vector<Value*> open = inputs_;
        std::erase_if(open, [](const Value* input) { return input->facts.constant != nullptr; });
        add(set, path, open.size() == 1 ? Slot{open.front(), true} : slot_of(path));
      }
    });
    return set;
  }

  DataSet read_folder(const fs::path& folder) const {
    DataSet set{folder.string()};
    for (const fs::path& path : entries(folder)) {
      if (holds_one_value(path)) in_file(path, [&] { add(set, path, slot_of(path)); });
    }
    return set;
  }

  /// Whether a file or a folder seems to be meant as data, going by its name and place.
  bool looks_like_data(const fs::path& path) const {
    const std::string stem = path.stem().string();
    const auto is_named = [&](const Value* value) { return as_file_name(value->name) == stem; };
    const bool in_set = path.parent_path().filename().string().starts_with("test_data_set");
    return in_set || by_position(stem).value || std::ranges::any_of(inputs_, is_named) ||
           std::ranges::any_of(outputs_, is_named);
  }

 private:
  struct Slot {
    const Value* value = nullptr;
    bool is_input = false;
  };

  static void put(DataSet& set, const Slot& slot, const Datum& datum) {
    if (datum.kind == Datum::Kind::Opaque) return;
    const auto [kept, is_new] = (slot.is_input ? set.inputs : set.expected).emplace(slot.value->name, datum);
    if (!is_new && difference(kept->second, datum, {0, 0})) {
      throw InputError(cat("its set already has another value for ", quote(slot.value->name), "; keep only one"));
    }
  }

  static void add(DataSet& set, const fs::path& path, const Slot& slot) {
    const Value& value = *slot.value;
    const Container container = value.declared ? value.declared->container : value.facts.container;
    put(set, slot, extension_of(path) == ".npy" ? parse_npy(read_whole(path)) : parse_pb(read_whole(path), container));
  }

  /// A .pb file goes by the name that it holds, if the model has that, and otherwise by its own.
  Slot slot_of(const fs::path& path) const {
    const bool is_pb = extension_of(path) == ".pb";
    const Slot numbered = by_position(path.stem().string());
    const std::string name = is_pb ? name_within(read_whole(path)) : "";
    for (const bool is_input : {true, false}) {
      const std::vector<Value*>& values = is_input ? inputs_ : outputs_;
      const auto found = std::ranges::find(values, name, &Value::name);
      if (found != values.end() && (!numbered.value || numbered.is_input == is_input)) return {*found, is_input};
    }
    // A tensor may itself be called "input_1". ONNX's own test data goes by position even then.
    return is_pb && numbered.value ? numbered : find(path.stem().string());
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

  Slot find(const std::string& name) const {
    const Slot numbered = by_position(name);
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

bool has_value(const TensorPtr& given, const TensorPtr& fixed) {
  return *(given->type() == fixed->type() ? given : given->cast(fixed->type())) == *fixed;
}

std::optional<std::string> misfit(const DataSet& set, const Ports& inputs) {
  std::optional<std::string> why;
  for (const Port& port : inputs) {
    if (port.facts().container == Container::Other) return cat(quote(port.name()), " is no tensor or sequence");
    const auto given = set.inputs.find(port.name());
    if (given == set.inputs.end()) throw InputError(cat("it has nothing for the input ", quote(port.name())));
    for (const TensorPtr& tensor : given->second.items) {
      if (!why) why = misfit(tensor, *port.original, true);
      if (!why && port.fixed() && !has_value(tensor, port.fixed()))
        why = cat("its ", quote(port.name()), " is not the one that --value gives");
      if (!why && port.rewritten) why = misfit(tensor, *port.rewritten, false);
    }
  }
  return why;
}

bool is_folder(const fs::path& path) {
  return in_file(path, [&] { return fs::is_directory(path); });
}

/// Adds each .npz file, and each folder that has .pb or .npy files. `unread` gets the rest.
void find_sets(const fs::path& folder, int levels, std::vector<fs::path>& sets, std::vector<fs::path>& unread) {
  const std::vector<fs::path> paths = entries(folder);
  if (std::ranges::any_of(paths, holds_one_value)) sets.push_back(folder);
  for (const fs::path& path : paths) {
    if (is_folder(path) && levels > 0) {
      find_sets(path, levels - 1, sets, unread);
    } else if (is_folder(path) || !holds_one_value(path)) {
      (extension_of(path) == ".npz" ? sets : unread).push_back(path);
    }
  }
}

std::vector<fs::path> find_sets(const fs::path& path, std::vector<fs::path>& unread) {
  constexpr int kMostLevels = 4;  // Links can make a cycle of folders.
  if (!is_folder(path)) {
    if (!fs::exists(path))
      throw InputError(cat(path.string(), ": there is no such file or folder to take --data from"));
    return {path};
  }
  std::vector<fs::path> sets;
  find_sets(path, kMostLevels, sets, unread);
  if (sets.empty()) {
    throw InputError(
        cat(path.string(), ": it holds no data; --data takes test_data_set_N/input_i.pb, .npy or .npz files"));
  }
  return sets;
}

}  // namespace

std::vector<DataSet> load_data_sets(const std::string& path, const Ports& inputs, const Graph& original,
                                    std::vector<Note>& skipped) {
  const SetReader reader(original);
  std::vector<fs::path> unread;
  const std::vector<fs::path> places = find_sets(path, unread);
  for (const fs::path& other : unread) {
    if (!is_folder(other) && !reader.looks_like_data(other)) continue;
    skipped.push_back({"data-skipped", cat(other.string(), " was skipped: ",
                                           is_folder(other) ? "it lies too many folders deep"
                                                            : "only .pb, .npy and .npz files are read")});
  }
  const auto is_surely_a_set = [](const fs::path& place) {
    return extension_of(place) == ".npz" || place.filename().string().starts_with("test_data_set");
  };
  std::vector<DataSet> sets;
  for (const fs::path& place : places) {
    try {
      DataSet set = is_folder(place) ? reader.read_folder(place) : reader.read_file(place);
      for (const Port& port : inputs) {
        if (port.fixed()) set.inputs.emplace(port.name(), port.fixed());
      }
      if (const auto why = in_file(place, [&] { return misfit(set, inputs); })) {
        skipped.push_back({"data-skipped", cat(set.name, " was skipped: ", *why)});
      } else {
        sets.push_back(std::move(set));
      }
    } catch (const InputError& error) {
      // Files that lie beside the sets may be there for another purpose.
      if (is_surely_a_set(place) || std::ranges::none_of(places, is_surely_a_set)) throw;
      skipped.push_back({"data-skipped", cat("some files were skipped: ", error.what())});
    }
  }
  return sets;
}

}  // namespace onnxfit::verify
