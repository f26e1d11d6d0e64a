#include "io/npy.h"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "io/limits.h"
#include "io/naming.h"
#include "onnxfit/error.h"
#include "support/text.h"

namespace onnxfit {
namespace {

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) throw InputError("it is cut short or damaged");
  return bytes.substr(offset, length);
}

/// A little-endian number of `width` bytes.
std::uint64_t number_at(std::string_view bytes, std::uint64_t offset, int width) {
  std::uint64_t number = 0;
  std::memcpy(&number, slice(bytes, offset, width).data(), width);
  return number;
}

/// The rest of the header, a Python dict, from where the value of `key` begins.
std::string_view field(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of(
      ' ', header.find_first_not_of("'\":", std::min(header.find(key), header.size()) + key.size()));
  if (start == std::string_view::npos) throw InputError(cat("its header has no ", key));
  return header.substr(start);
}

Ints parse_shape(std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) throw InputError("its shape is malformed");
  Ints dims;
  for (const std::string& piece : split(text.substr(1, end - 1), ',')) {
    const std::size_t digits = piece.find_first_not_of(' ');
    if (digits == std::string::npos) continue;
    const auto parsed = std::from_chars(&piece[digits], &piece[piece.size()], dims.emplace_back());
    if (parsed.ec != std::errc() || dims.size() > kMostRank) throw InputError("its shape is malformed");
  }
  return dims;
}

DataType parse_type(std::string_view code) {
  using enum DataType;
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, DataType>>({{"b1", Bool},
                                                                                {"i1", Int8},
                                                                                {"i2", Int16},
                                                                                {"i4", Int32},
                                                                                {"i8", Int64},
                                                                                {"u1", UInt8},
                                                                                {"u2", UInt16},
                                                                                {"u4", UInt32},
                                                                                {"u8", UInt64},
                                                                                {"f2", Float16},
                                                                                {"f4", Float},
                                                                                {"f8", Double}});
  for (const auto& [name, type] : kTypes) {
    if (name == code) return type;
  }
  throw InputError(cat("its element type ", quote(code), " is not supported; save bools, integers or floats"));
}

std::string from_column_major(const std::string& bytes, const Ints& dims, std::size_t width) {
  std::string rows(bytes.size(), '\0');
  for (std::size_t from = 0; from < bytes.size() / width; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::int64_t dim : dims) {
      to = to * dim + rest % dim;
      rest /= dim;
    }
    std::memcpy(&rows[to * width], &bytes[from * width], width);
  }
  return rows;
}

void require_zip(mz_zip_archive& zip, mz_bool succeeded) {
  if (succeeded) return;
  throw InputError(cat("it is cut short or damaged (", mz_zip_get_error_string(mz_zip_get_last_error(&zip)), ")"));
}

std::string unzip(mz_zip_archive& zip, const mz_zip_archive_file_stat& entry) {
  constexpr std::uint64_t kBestRatio = 1032;  // Of deflate, so a file that claims more is lying.
  if (!entry.m_is_supported) throw InputError("it is compressed in a way that NumPy's is not");
  if (entry.m_uncomp_size / kBestRatio > zip.m_archive_size) throw InputError("its size is impossible");
  std::string bytes(entry.m_uncomp_size, '\0');
  require_zip(zip, mz_zip_reader_extract_to_mem(&zip, entry.m_file_index, bytes.data(), bytes.size(), 0));
  return bytes;
}

}  // namespace

TensorPtr parse_npy(std::string_view file) {
  if (!file.starts_with("\x93NUMPY")) throw InputError("it is not a .npy file; write one with numpy.save");
  const int length_width = number_at(file, 6, 1) == 1 ? 2 : 4;
  const std::string_view header = slice(file, 8 + length_width, number_at(file, 8, length_width));
  std::string bytes(file.substr(8 + length_width + header.size()));

  const std::string_view descr = field(header, "descr");
  const std::string_view code = descr.substr(std::min<std::size_t>(2, descr.size()));
  const DataType type = parse_type(code.substr(0, code.find(descr.front())));
  const std::size_t width = bit_width(type) / 8;
  const Ints dims = parse_shape(field(header, "shape"));
  const std::optional<std::int64_t> count = element_count(dims);
  if (!count || bytes.size() % width != 0 || bytes.size() / width != *count) {
    throw InputError(cat("its ", counted(bytes.size(), "byte"), " of data do not make a ", type, dims));
  }

  if (descr[1] == '>') {
    for (auto element = bytes.begin(); element != bytes.end(); element += width) std::reverse(element, element + width);
  }
  if (field(header, "fortran_order").starts_with("True")) bytes = from_column_major(bytes, dims, width);
  return Tensor::of_bytes(type, dims, std::move(bytes));
}

std::vector<std::pair<std::string, TensorPtr>> parse_npz(std::string_view file, std::int64_t most_bytes) {
  mz_zip_archive zip{};
  if (!mz_zip_reader_init_mem(&zip, file.data(), file.size(), 0)) {
    throw InputError("it is not a whole .npz file; write one with numpy.savez");
  }
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> closer(&zip, mz_zip_reader_end);
  std::vector<std::pair<std::string, TensorPtr>> arrays;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&zip); ++i) {
    mz_zip_archive_file_stat entry{};
    require_zip(zip, mz_zip_reader_file_stat(&zip, i, &entry));
    if (entry.m_uncomp_size > static_cast<std::uint64_t>(most_bytes))
      throw InputError("its arrays are too large; save each as a .npy file");
    most_bytes -= static_cast<std::int64_t>(entry.m_uncomp_size);
    // The name in `entry` is cut off at 511 bytes.
    std::string name(mz_zip_reader_get_filename(&zip, i, nullptr, 0), '\0');
    name.resize(mz_zip_reader_get_filename(&zip, i, name.data(), name.size()) - 1);
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    arrays.emplace_back(name, reading("array", name, [&] { return parse_npy(unzip(zip, entry)); }));
  }
  return arrays;
}

}  // namespace onnxfit
