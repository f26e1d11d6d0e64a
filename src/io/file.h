// Reading and writing files of any size in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "graph/model.h"
#include "platform/file.h"

namespace onnxfit {

/// Bytes in memory, or a window on a file's. A mapping would count against memory limits, and crash if the file shrank.
/// Its errors are InputErrors that leave the file unnamed.
class Source {
 public:
  static Source of_file(const std::string& path);
  static Source of_bytes(std::string bytes);

  std::int64_t size() const { return size_; }

  /// Valid until the next call. It stops short at the end of the source.
  std::string_view view(std::int64_t offset, std::int64_t length);
  /// Passes a range that the source must have to `take`, a block at a time.
  void read(std::int64_t offset, std::int64_t length, const std::function<void(std::string_view)>& take);

 private:
  platform::File file_;
  std::int64_t size_ = 0;
  std::int64_t window_offset_ = 0;
  std::string window_;
};

/// The file as it is now. Its size is -1 if it is not there.
FileStamp stamp_of(const std::string& path);
/// Throws InputError if one of the files has been replaced, written to or removed since it was stamped.
void require_unchanged(const std::vector<FileStamp>& files);

/// All that is in a file. Its errors are those of a Source.
std::string read_whole(const std::string& path, std::int64_t most_bytes = std::numeric_limits<std::int64_t>::max());

/// Passes on a tensor's bytes a block at a time, without keeping those that are on disk.
class TensorReader {
 public:
  void read(const Tensor& tensor, const std::function<void(std::string_view)>& take);
  void read(const FileSpan& span, const std::function<void(std::string_view)>& take);

 private:
  Source& open(const std::string& path);

  std::string path_;
  Source source_;
};

/// Throws the SystemError for `errno`, as met while writing `path`.
[[noreturn]] void fail_to_write(const std::string& path);

class OutputFile {
 public:
  /// Errors speak of `destination`, since that is the name which the user knows.
  OutputFile(const std::string& path, std::string destination);

  std::int64_t size() const { return size_; }
  void append(std::string_view bytes);
  void append(const FileSpan& span);
  void append(const Tensor& tensor);
  /// Returns once all of it is on the disk.
  void finish();

 private:
  void write(std::string_view bytes);
  void flush();

  std::string destination_;
  platform::File file_;
  std::string buffer_;
  std::int64_t size_ = 0;
  TensorReader reader_;
};

}  // namespace onnxfit
