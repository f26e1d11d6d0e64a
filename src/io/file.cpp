#include "io/file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "io/naming.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::int64_t kLeastWindow = 16 << 10;
constexpr std::int64_t kBlock = 1 << 20;
constexpr std::string_view kChanged = "the file changed while it was being read; try again";

}  // namespace

Source Source::of_file(const std::string& path) {
  Source source;
  source.file_ = platform::File(path, platform::File::Purpose::Read);
  const platform::FileStatus status = source.file_.status();
  using enum platform::FileStatus::Kind;
  if (status.kind == Absent) {
    const int error = errno;
    throw InputError(
        cat("cannot open it (", std::strerror(error), "); check its ", error == EACCES ? "permissions" : "path"));
  }
  if (status.kind == Folder) throw InputError("it is a folder; name a file in it");
  if (status.kind != Regular) throw InputError("it is a pipe or a device; save it as a file first");
  source.size_ = status.size;
  return source;
}

Source Source::of_bytes(std::string bytes) {
  Source source;
  source.size_ = std::ssize(bytes);
  source.window_ = std::move(bytes);
  return source;
}

std::string_view Source::view(std::int64_t offset, std::int64_t length) {
  length = std::min(length, size_ - offset);
  if (length <= 0) return {};
  if (offset < window_offset_ || offset + length > window_offset_ + std::ssize(window_)) {
    window_offset_ = offset;
    window_.resize(std::min(std::max(length, kLeastWindow), size_ - offset));
    const std::int64_t count = file_.read(offset, window_);
    if (count < 0) throw InputError(cat("cannot read it (", std::strerror(errno), "); check the disk"));
    if (count < std::ssize(window_)) throw InputError(std::string(kChanged));
  }
  return std::string_view(window_).substr(offset - window_offset_, length);
}

void Source::read(std::int64_t offset, std::int64_t length, const std::function<void(std::string_view)>& take) {
  if (length > size_ - offset) throw InputError(std::string(kChanged));
  for (std::int64_t done = 0; done < length; done += kBlock) take(view(offset + done, std::min(kBlock, length - done)));
}

FileStamp stamp_of(const std::string& path) {
  std::error_code error;
  const platform::FileStatus status = platform::status_of(path);
  return {std::filesystem::absolute(path, error), status.id, status.size, status.modified};
}

void require_unchanged(const std::vector<FileStamp>& files) {
  for (const FileStamp& file : files) {
    if (stamp_of(file.path) != file) throw InputError(cat(printable(file.path), ": ", kChanged));
  }
}

std::string read_whole(const std::string& path, std::int64_t most_bytes) {
  Source source = Source::of_file(path);
  if (source.size() > most_bytes) throw InputError(cat("it is past the limit of ", most_bytes >> 20, " MiB"));
  std::string bytes;
  bytes.reserve(source.size());
  source.read(0, source.size(), [&](std::string_view block) { bytes += block; });
  return bytes;
}

Source& TensorReader::open(const std::string& path) {
  if (path != path_) {
    source_ = in_file(path, [&] { return Source::of_file(path); });
    path_ = path;
  }
  return source_;
}

void TensorReader::read(const Tensor& tensor, const std::function<void(std::string_view)>& take) {
  if (tensor.span()) return read(*tensor.span(), take);
  for (std::int64_t done = 0; done < tensor.byte_size(); done += kBlock) take(tensor.bytes().substr(done, kBlock));
}

void TensorReader::read(const FileSpan& span, const std::function<void(std::string_view)>& take) {
  Source& source = open(span.path);
  in_file(span.path, [&] { source.read(span.offset, span.length, take); });
}

void fail_to_write(const std::string& path) {
  const int error = errno;
  const char* way_out =
      platform::is_out_of_room(error) ? "make room, or write to another disk" : "write to another place";
  throw SystemError(cat(printable(path), ": cannot write it (", std::strerror(error), "); ", way_out));
}

OutputFile::OutputFile(const std::string& path, std::string destination)
    : destination_(std::move(destination)), file_(path, platform::File::Purpose::Write) {
  if (!file_) fail_to_write(destination_);
}

// Whole blocks at aligned offsets are the cheapest for the page cache. They even beat copy_file_range, since a tensor
// hardly ever lies at the same offset within a page in both files.
void OutputFile::append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kBlock - buffer_.size());
    bytes.remove_prefix(piece.size());
    if (piece.size() == kBlock) {
      write(piece);
    } else if (buffer_.append(piece).size() == kBlock) {
      flush();
    }
  }
}

void OutputFile::append(const FileSpan& span) {
  const std::int64_t head = std::min(span.length, kBlock - std::ssize(buffer_));
  const auto take = [&](std::string_view block) { append(block); };
  reader_.read({span.path, span.offset, head}, take);
  reader_.read({span.path, span.offset + head, span.length - head}, take);
}

void OutputFile::append(const Tensor& tensor) { tensor.span() ? append(*tensor.span()) : append(tensor.bytes()); }

void OutputFile::finish() {
  flush();
  if (!file_.sync()) fail_to_write(destination_);
}

void OutputFile::write(std::string_view bytes) {
  if (!file_.write(bytes)) fail_to_write(destination_);
}

void OutputFile::flush() {
  write(buffer_);
  buffer_.clear();
}

}  // namespace onnxfit
