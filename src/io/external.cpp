#include "io/external.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <filesystem>
#include <tuple>

#include "io/naming.h"
#include "io/staging.h"
#include "io/wire.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataSuffix = ".data";
constexpr std::size_t kHashDigits = 16;
/// ONNX asks for offsets on page boundaries, so that runtimes can map the data.
constexpr std::int64_t kPageBytes = 4096;

fs::path absolute_folder_of(const std::string& path) { return fs::absolute(path).parent_path(); }

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::int64_t read_number(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    malformed(cat("its external data has the impossible ", entry.key(), " ", quote(text)));
  }
  return number;
}

void add_entry(onnx::TensorProto& proto, const std::string& key, const std::string& value) {
  onnx::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

/// Leaves room for the hash in a name of 255 bytes.
std::string data_prefix(const std::string& destination) {
  std::string name = fs::path(destination).filename();
  return (name.size() > 200 ? "model" : name) + ".";
}

class DataFile {
 public:
  DataFile(const std::string& path, const std::string& destination) : file_(path, destination) {}

  /// Returns its offset. Tensors that shared their bytes, as tied weights do, still share them.
  std::int64_t add(const Tensor& tensor) {
    if (!tensor.span()) return append(tensor);
    const auto [place, is_new] = offsets_.try_emplace({tensor.span()->path, tensor.span()->offset, tensor.byte_size()});
    if (is_new) place->second = append(tensor);
    return place->second;
  }

  /// Returns the hash of the content.
  std::string finish() {
    file_.finish();
    std::string digits(kHashDigits, '0');
    std::to_chars(digits.data(), digits.data() + digits.size(), hash_ | std::uint64_t{1} << 63, 16);
    return digits;
  }

 private:
  std::int64_t append(const Tensor& tensor) {
    file_.append(std::string((kPageBytes - file_.size() % kPageBytes) % kPageBytes, '\0'));
    const std::int64_t offset = file_.size();
    reader_.read(tensor, [&](std::string_view block) {
      hash_ = (std::rotl(hash_, 29) ^ std::hash<std::string_view>()(block)) * 0x9e37'79b9'7f4a'7c15;
      file_.append(block);
    });
    return offset;
  }

  OutputFile file_;
  TensorReader reader_;
  std::uint64_t hash_ = 0;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, std::int64_t> offsets_;
};

/// A model's bytes without its large tensors; nothing for any other file.
std::string thin_bytes(const std::string& path) {
  try {
    Source source = Source::of_file(path);
    return lift_tensors(source).bytes;
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

FileSpan ExternalReader::whole_file(const std::string& location) const {
  const auto refuse = [&](std::string_view why) {
    return InputError(cat("its external data ", quote(location), " ", why));
  };
  const auto outside = [&](std::string_view how) {
    return refuse(cat("is outside the model's folder (", how, "); save the model with its data beside it"));
  };
  if (location.empty() || location.find('\0') != std::string::npos) malformed("its external data has no file name");
  const fs::path relative = location;
  if (relative.is_absolute()) throw outside("an absolute path");
  if (std::find(relative.begin(), relative.end(), "..") != relative.end()) throw outside("a path with '..'");

  std::error_code error;
  const fs::path folder = fs::canonical(absolute_folder_of(model_path_), error);
  const fs::path file = fs::canonical(folder / relative, error);
  if (error) throw refuse(cat("is missing (", error.message(), "); put that file beside the model"));
  // In a Hugging Face cache, the model and its data are both links into one folder of blobs.
  if (!is_within(file, folder) && file.parent_path() != fs::canonical(model_path_, error).parent_path()) {
    throw outside("a link that leaves it");
  }
  const std::int64_t size = reading("its external data", location, [&] { return Source::of_file(file).size(); });
  return {.path = file, .length = size, .external = true};
}

FileSpan ExternalReader::locate(const onnx::TensorProto& proto, std::int64_t bytes) {
  std::string location;
  std::int64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = read_number(entry);
    if (entry.key() == "length" && read_number(entry) > 0) bytes = read_number(entry);
  }
  if (!files_.contains(location)) {
    const FileStamp stamp = stamp_of(absolute_folder_of(model_path_) / location);
    files_.emplace(location, whole_file(location));
    stamps_.push_back(stamp);
  }
  const FileSpan& file = files_.at(location);
  if (offset > file.length || bytes > file.length - offset) {
    throw InputError(cat("its external data ", quote(location), " is too short: it has ", counted(file.length, "byte"),
                         ", and the tensor takes ", bytes, " from offset ", offset, "; download or export it again"));
  }
  return {file.path, offset, bytes, true};
}

std::string write_external_data(const std::vector<Unplaced>& tensors, Staging& staging) {
  const std::string unnamed = staging.add("data");
  DataFile file(unnamed, staging.destination());
  Ints offsets;
  for (const Unplaced& unplaced : tensors) offsets.push_back(file.add(*unplaced.tensor));
  std::string name = cat(data_prefix(staging.destination()), file.finish(), kDataSuffix);
  if (std::rename(unnamed.c_str(), staging.add(name).c_str()) != 0) fail_to_write(staging.destination());

  for (std::size_t i = 0; i < tensors.size(); ++i) {
    onnx::TensorProto& proto = *tensors[i].proto;
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    add_entry(proto, "location", name);
    add_entry(proto, "offset", to_text(offsets[i]));
    add_entry(proto, "length", to_text(tensors[i].tensor->byte_size()));
  }
  return name;
}

std::string own_data_of(const std::string& destination) {
  std::error_code error;
  // A model that has another name too lives on, wherever that is.
  if (fs::is_symlink(destination, error) || fs::hard_link_count(destination, error) != 1) return "";
  const std::string bytes = thin_bytes(destination);
  const std::string prefix = data_prefix(destination);
  for (std::size_t at = bytes.find(prefix); at != std::string::npos; at = bytes.find(prefix, at + 1)) {
    const std::string rest = bytes.substr(at + prefix.size(), kHashDigits + kDataSuffix.size());
    const bool hashed = rest.find_first_not_of("0123456789abcdef") == kHashDigits && rest.ends_with(kDataSuffix);
    if (hashed) return prefix + rest;
  }
  return "";
}

void remove_unused_data(const std::string& name, const std::string& destination, const std::string& source) {
  const auto refers = [&](const fs::path& model) { return thin_bytes(model).find(name) != std::string::npos; };
  if (refers(source)) return;
  std::error_code error;
  for (fs::directory_iterator entry(absolute_folder_of(destination), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code unknown;
    if (entry->is_regular_file(unknown) && entry->path().extension() != kDataSuffix && refers(entry->path())) return;
  }
  if (!error) fs::remove(absolute_folder_of(destination) / name, error);
}

}  // namespace onnxfit
