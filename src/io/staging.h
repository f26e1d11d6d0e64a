#pragma once

#include <forward_list>
#include <list>
#include <optional>
#include <string>

#include "io/file.h"

namespace onnxfit {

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

/// Waits until no other process or thread holds the lock for this destination, and holds it for as long as it lives.
/// It is a hidden file in the destination's folder, which must exist. A file system without locks gives no protection.
class DestinationLock {
 public:
  explicit DestinationLock(const std::string& destination);

 private:
  Descriptor descriptor_;
  std::optional<Temporary> file_;  // It is removed while it is still locked.
};

/// A hidden folder beside a destination, where files are completed before they are renamed into place. It is locked
/// while in use, so one that a killed process left is told from a busy one, and is cleared and used again.
/// Throws SystemError.
class Staging {
 public:
  /// Makes the folders above `destination` too. They go again if nothing is published into them.
  explicit Staging(std::string destination);

  const std::string& destination() const { return destination_; }
  /// The path for a new file of this name.
  const std::string& add(const std::string& name);
  /// Makes the file `name` the destination, after moving `companion`, if any, next to it.
  void publish(const std::string& name, const std::string& companion = "");

 private:
  void make_folders(const std::string& folder);
  bool claim(const std::string& folder);

  std::string destination_;
  std::forward_list<Temporary> made_folders_;  // The deepest first.
  Descriptor lock_;
  std::optional<Temporary> folder_;
  std::list<Temporary> files_;
};

}  // namespace onnxfit
