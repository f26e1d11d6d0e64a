#include "platform/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "platform/linux/interrupts.h"

namespace onnxfit::platform {
namespace {

FileStatus to_status(const struct stat& status) {
  using enum FileStatus::Kind;
  const FileStatus::Kind special = S_ISDIR(status.st_mode) ? Folder : Other;
  return {S_ISREG(status.st_mode) ? Regular : special, status.st_ino, status.st_size,
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec, status.st_uid == geteuid()};
}

/// A temporary's path, where a signal handler can read it without locks or allocation.
struct Slot {
  std::atomic<bool> taken;
  std::atomic<pid_t> owner;  // Set once the path is whole. A forked child leaves its parent's files alone.
  std::array<char, PATH_MAX> path;
};
std::array<Slot, 32> slots;

extern "C" void remove_temporaries_and_die(int signal) {
  // A folder can go only after what is in it.
  for (bool progress = true; std::exchange(progress, false);) {
    for (const Slot& slot : slots) {
      if (slot.owner == getpid()) progress |= unlink(slot.path.data()) == 0 || rmdir(slot.path.data()) == 0;
    }
  }
  std::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace

FileStatus status_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? to_status(status) : FileStatus();
}

File::File(const std::string& path, Purpose purpose) {
  constexpr std::array kFlags = {O_RDONLY | O_NONBLOCK, O_WRONLY | O_CREAT, O_RDWR | O_CREAT | O_NOFOLLOW,
                                 O_RDONLY | O_DIRECTORY | O_NOFOLLOW};
  handle_ = open(path.c_str(), kFlags.at(static_cast<int>(purpose)) | O_CLOEXEC, 0666);
  // Another user's lock file can be locked without the right to write it.
  if (handle_ < 0 && errno == EACCES && purpose == Purpose::Lock) handle_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

File::~File() {
  if (handle_ >= 0) close(handle_);
}

FileStatus File::status() const {
  struct stat status{};
  return handle_ >= 0 && fstat(handle_, &status) == 0 ? to_status(status) : FileStatus();
}

bool File::is_named(const std::string& path) const {
  struct stat own{};
  struct stat named{};
  return fstat(handle_, &own) == 0 && lstat(path.c_str(), &named) == 0 && own.st_ino == named.st_ino;
}

std::int64_t File::read(std::int64_t offset, std::span<char> bytes) const {
  std::size_t done = 0;
  for (ssize_t count = 1; done < bytes.size() && count != 0; done += count) {
    count = TEMP_FAILURE_RETRY(pread(handle_, &bytes[done], bytes.size() - done, offset + done));
    if (count < 0) return -1;
  }
  return done;
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(handle_, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  sync_file_range(handle_, 0, 0, SYNC_FILE_RANGE_WRITE);  // The disk works while the caller gets the next block.
  return true;
}

bool File::sync() const { return fsync(handle_) == 0 || errno == EINVAL; }

void File::lock() const { TEMP_FAILURE_RETRY(flock(handle_, LOCK_EX)); }

File::Lock File::try_lock() const {
  if (flock(handle_, LOCK_EX | LOCK_NB) == 0) return Lock::Taken;
  return errno == EWOULDBLOCK ? Lock::Busy : Lock::Unsupported;
}

bool make_folder(const std::string& path, Access access) {
  return mkdir(path.c_str(), access == Access::OwnerOnly ? 0700 : 0777) == 0;
}

void sync_folder(const std::string& path) { File(path, File::Purpose::Read).sync(); }

bool is_out_of_room(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

Temporary::Temporary(std::string path) : path_(std::move(path)) {
  for (int i = 0; i < std::ssize(slots) && slot_ < 0 && path_.size() < PATH_MAX; ++i) {
    if (slots[i].taken.exchange(true)) continue;
    path_.copy(slots[i].path.data(), path_.size());
    slots[i].path[path_.size()] = '\0';
    slots[i].owner = getpid();
    slot_ = i;
  }
}

Temporary::~Temporary() {
  std::remove(path_.c_str());
  if (slot_ < 0) return;
  slots[slot_].owner = 0;
  slots[slot_].taken = false;
}

void remove_temporaries_on_signals() {
  for (const int signal : kInterrupts) {
    if (std::signal(signal, remove_temporaries_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace onnxfit::platform
