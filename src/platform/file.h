// What std::filesystem and <cstdio> cannot do with files. A call that fails leaves its cause in `errno`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace onnxfit::platform {

struct FileStatus {
  enum class Kind { Absent, Regular, Folder, Other };

  Kind kind = Kind::Absent;
  std::uint64_t id = 0;  ///< Differs for another file that takes this one's place.
  std::int64_t size = -1;
  std::int64_t modified = 0;  ///< In nanoseconds.
  bool is_ours = false;       ///< This process's user owns it.
};

/// The status of a file, or of what a link leads to.
FileStatus status_of(const std::string& path);

/// An open file or folder, or none if opening failed.
class File {
 public:
  enum class Purpose {
    Read,        ///< Does not wait for a named pipe's writer.
    Write,       ///< Makes the file if it is absent.
    Lock,        ///< Makes the file too, and follows no link.
    LockFolder,  ///< Follows no link.
  };

  File() = default;
  File(const std::string& path, Purpose purpose);
  File(File&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return handle_ >= 0; }
  FileStatus status() const;
  /// Whether `path` still names this file, which someone may have removed or replaced since it was opened.
  bool is_named(const std::string& path) const;

  /// Returns how many bytes were read, which is fewer than asked for only at the file's end, or -1.
  std::int64_t read(std::int64_t offset, std::span<char> bytes) const;
  bool write(std::string_view bytes) const;
  /// Returns once all that was written is on the disk, if the file is on one.
  bool sync() const;

  /// Waits for the file's lock, which lasts until the file is closed. Does nothing on a file system without locks.
  void lock() const;
  enum class Lock { Taken, Busy, Unsupported };
  Lock try_lock() const;

 private:
  int handle_ = -1;
};

enum class Access { Usual, OwnerOnly };
/// Fails with EEXIST if something of that name is there.
bool make_folder(const std::string& path, Access access);
/// Makes the renames so far in a folder outlast a power cut, where the file system offers that.
void sync_folder(const std::string& path);
/// Whether this value of `errno` means that the disk, a quota or the limit on a file's size is used up.
bool is_out_of_room(int error);

/// A file or an empty folder that is removed when this object goes, or when the process is interrupted.
class Temporary {
 public:
  explicit Temporary(std::string path);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int slot_ = -1;
};

/// From now on an interrupt removes this process's temporaries before it ends the process, and passing a limit on file
/// sizes is an error like a full disk. A program's `main` calls this, and its children inherit it.
void remove_temporaries_on_signals();

}  // namespace onnxfit::platform
