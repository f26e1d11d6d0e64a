#include "io/staging.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "io/naming.h"
#include "io/save.h"
#include "support/text.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;
using platform::File;

/// Far more than the processes that write into one folder at a time.
constexpr int kMostAttempts = 10'000;

fs::path folder_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

bool is_special_file(const std::string& path) {
  const platform::FileStatus::Kind kind = platform::status_of(path).kind;
  return kind == platform::FileStatus::Kind::Folder || kind == platform::FileStatus::Kind::Other;
}

}  // namespace

DestinationLock::DestinationLock(const std::string& destination) {
  constexpr std::size_t kMostLetters = 200;
  const std::string name = fs::path(destination).filename();
  const std::string path = folder_of(destination) / cat(".onnxfit-lock-", name.substr(0, kMostLetters));
  for (int attempt = 0; attempt < kMostAttempts && !file_; ++attempt) {
    lock_ = File(path, File::Purpose::Lock);
    if (!lock_ && errno != ENOENT) fail_to_write(destination);
    if (lock_) lock_.lock();
    // Whoever had the lock before us may have removed its file while we were waiting.
    if (lock_.is_named(path)) file_.emplace(path);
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
    if (platform::status_of(above).kind != platform::FileStatus::Kind::Absent) continue;
    if (platform::make_folder(above, platform::Access::Usual)) {
      made_folders_.emplace_front(above);
    } else if (errno != EEXIST && errno != ENOENT) {
      fail_to_write(destination_);
    }
  }
}

bool Staging::claim(const std::string& folder) {
  const bool is_new = platform::make_folder(folder, platform::Access::OwnerOnly);
  if (!is_new && errno != EEXIST && errno != ENOENT) fail_to_write(destination_);
  File lock(folder, File::Purpose::LockFolder);
  if (!lock && is_new && errno != ENOENT) fail_to_write(destination_);
  if (!lock) return false;
  // On a file system without locks, only a folder that we have just made is known to be ours.
  const File::Lock state = lock.try_lock();
  if (state == File::Lock::Busy || (state == File::Lock::Unsupported && !is_new)) return false;
  if (!lock.is_named(folder) || (!is_new && !lock.status().is_ours)) return false;

  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!fs::remove(entry->path(), error)) return false;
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
  std::error_code error;
  const fs::file_status replaced = fs::status(destination_, error);
  const auto move = [&](const fs::path& from, const fs::path& to) {
    // What was private stays so.
    if (fs::exists(replaced)) fs::permissions(from, replaced.permissions() & fs::perms::all, error);
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(destination_);
    platform::sync_folder(parent);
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

}  // namespace onnxfit
