#include "io/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>

#include "io/naming.h"
#include "io/save.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;

/// Far more than the processes that write into one folder at a time.
constexpr int kMostAttempts = 10'000;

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

fs::path folder_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

/// Makes the renames so far outlast a power cut, where the file system offers that.
void sync_folder(const fs::path& folder) {
  if (const Descriptor descriptor{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}) fsync(descriptor.get());
}

bool is_special_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

/// Whoever had a lock before us may have removed its file or folder while we were waiting for it.
bool is_still_named(const Descriptor& opened, const std::string& path) {
  struct stat own{};
  struct stat named{};
  return fstat(opened.get(), &own) == 0 && lstat(path.c_str(), &named) == 0 && own.st_ino == named.st_ino;
}

}  // namespace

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

DestinationLock::DestinationLock(const std::string& destination) {
  constexpr std::size_t kMostLetters = 200;
  const std::string name = fs::path(destination).filename();
  const std::string path = folder_of(destination) / cat(".onnxfit-lock-", name.substr(0, kMostLetters));
  for (int attempt = 0; attempt < kMostAttempts && !file_; ++attempt) {
    descriptor_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!descriptor_ && errno == EACCES) descriptor_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!descriptor_ && errno != ENOENT) fail_to_write(destination);
    if (!descriptor_ || (flock(descriptor_.get(), LOCK_EX) != 0 && errno == EINTR)) continue;
    if (is_still_named(descriptor_, path)) file_.emplace(path);
  }
}

Staging::Staging(std::string destination) : destination_(std::move(destination)) {
  if (is_special_file(destination_)) {
    throw SystemError(cat(printable(destination_), ": cannot write it (it is a folder or a device); name a file"));
  }
  const fs::path parent = folder_of(destination_);
  for (int number = 0; !folder_; ++number) {
    if (number == kMostAttempts) fail_to_write(destination_);
    make_folders(parent);  // Each time, since another process may have made them and then given up.
    if (const std::string folder = parent / cat(".onnxfit-", number); claim(folder)) folder_.emplace(folder);
  }
}

void Staging::make_folders(const std::string& folder) {
  fs::path above;
  for (const fs::path& part : fs::path(folder)) {
    above /= part;
    if (access(above.c_str(), F_OK) == 0) continue;
    if (mkdir(above.c_str(), 0777) == 0) {
      made_folders_.emplace_front(above);
    } else if (errno != EEXIST && errno != ENOENT) {
      fail_to_write(destination_);
    }
  }
}

bool Staging::claim(const std::string& folder) {
  const bool is_new = mkdir(folder.c_str(), 0700) == 0;
  if (!is_new && errno != EEXIST && errno != ENOENT) fail_to_write(destination_);
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!lock && is_new && errno != ENOENT) fail_to_write(destination_);
  if (!lock) return false;
  // On a file system without locks, only a folder that we have just made is known to be ours.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !is_new)) return false;

  struct stat locked{};
  if (!is_still_named(lock, folder) || fstat(lock.get(), &locked) != 0) return false;
  if (!is_new && locked.st_uid != geteuid()) return false;

  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (unlink(entry->path().c_str()) != 0) return false;
  }
  lock_ = std::move(lock);
  return true;
}

const std::string& Staging::add(const std::string& name) {
  return files_.emplace_back(folder_->path() + "/" + name).path();
}

void Staging::publish(const std::string& name, const std::string& companion) {
  const fs::path staged = folder_->path();
  const fs::path parent = folder_of(destination_);
  struct stat replaced{};
  const bool replaces = stat(destination_.c_str(), &replaced) == 0;
  const auto move = [&](const fs::path& from, const fs::path& to) {
    if (replaces) chmod(from.c_str(), replaced.st_mode & 0777);  // What was private stays so.
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(destination_);
    sync_folder(parent);
  };
  if (!companion.empty()) move(staged / companion, parent / companion);
  move(staged / name, destination_);
  files_.clear();
  folder_.reset();
  made_folders_.clear();  // They stay, as they are not empty.
}

void write_file_safely(const std::string& path, std::string_view text) {
  const auto write_to = [&](const std::string& place) {
    OutputFile file(place, path);
    file.append(text);
    file.finish();
  };
  if (is_special_file(path)) return write_to(path);
  std::error_code error;
  const fs::path linked = fs::is_symlink(path, error) ? fs::canonical(path, error) : fs::path();
  Staging staging(linked.empty() ? path : linked.string());
  write_to(staging.add("text"));
  staging.publish("text");
}

void remove_temporaries_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, remove_temporaries_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace onnxfit
