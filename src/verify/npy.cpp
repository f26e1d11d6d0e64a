#include "verify/npy.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>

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

struct ZipEntry {
  std::string_view name;
  std::uint64_t method = 0;
  std::uint64_t checksum = 0;
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t offset = 0;
};

/// Reads the entry of a zip file's directory at `at`, and moves `at` past it.
ZipEntry read_entry(std::string_view file, std::uint64_t& at) {
  const std::string_view head = slice(file, at, 46);
  if (!head.starts_with("PK\1\2")) throw InputError("its directory is damaged");
  ZipEntry entry{slice(file, at + 46, number_at(head, 28, 2)),
                 number_at(head, 10, 2),
                 number_at(head, 16, 4),
                 number_at(head, 24, 4),
                 number_at(head, 20, 4),
                 number_at(head, 42, 4)};
  const std::string_view extras = slice(file, at + 46 + entry.name.size(), number_at(head, 30, 2));
  at += 46 + entry.name.size() + extras.size() + number_at(head, 32, 2);

  // A number too large for its place is in the extra field with the tag 1.
  for (std::uint64_t extra = 0; extra + 4 <= extras.size(); extra += 4 + number_at(extras, extra + 2, 2)) {
    if (number_at(extras, extra, 2) != 1) continue;
    std::uint64_t next = extra + 4;
    for (std::uint64_t* number : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (*number == 0xffffffff) *number = number_at(extras, std::exchange(next, next + 8), 8);
    }
  }
  return entry;
}

std::string inflated(std::string_view packed, std::uint64_t size) {
  constexpr std::uint64_t kBestRatio = 1032;  // Of deflate, so a file that claims more is lying.
  if (std::max(size, packed.size()) > std::numeric_limits<uInt>::max() || size > packed.size() * kBestRatio) {
    throw InputError("its size is impossible");
  }
  std::string bytes(size, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = size;
  const bool whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!whole || stream.avail_out != 0) throw InputError("it is cut short or damaged");
  return bytes;
}

std::string unpack(std::string_view file, const ZipEntry& entry) {
  const std::string_view head = slice(file, entry.offset, 30);
  const std::string_view packed =
      slice(file, entry.offset + 30 + number_at(head, 26, 2) + number_at(head, 28, 2), entry.packed_size);
  if (entry.method != 0 && entry.method != Z_DEFLATED)
    throw InputError("it is compressed in a way that NumPy's is not");
  std::string bytes = entry.method == 0 ? std::string(packed) : inflated(packed, entry.size);
  if (bytes.size() != entry.size ||
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != entry.checksum) {
    throw InputError("it is damaged: its checksum is wrong");
  }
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
  const std::size_t end = file.rfind("PK\5\6");
  if (end == std::string_view::npos) throw InputError("it is not a whole .npz file; write one with numpy.savez");
  std::uint64_t at = number_at(file, end + 16, 4);
  std::vector<std::pair<std::string, TensorPtr>> arrays;
  for (std::uint64_t left = number_at(file, end + 10, 2); left > 0; --left) {
    const ZipEntry entry = read_entry(file, at);
    if (entry.size > static_cast<std::uint64_t>(most_bytes))
      throw InputError("its arrays are too large; save each as a .npy file");
    most_bytes -= static_cast<std::int64_t>(entry.size);
    const std::string_view name = entry.name.substr(0, entry.name.size() - (entry.name.ends_with(".npy") ? 4 : 0));
    arrays.emplace_back(name, reading("array", name, [&] { return parse_npy(unpack(file, entry)); }));
  }
  return arrays;
}

}  // namespace onnxfit
