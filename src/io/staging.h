#pragma once

#include <forward_list>
#include <list>
#include <optional>
#include <string>

#include "io/file.h"

namespace onnxfit {

/// Waits until no other process or thread holds the lock for this destination, and holds it for as long as it lives.
/// It is a hidden file in the destination's folder, which must exist. A file system without locks gives no protection.
class DestinationLock {
 public:
  explicit DestinationLock(const std::string& destination);

 private:
  platform::File lock_;
  std::optional<platform::Temporary> file_;  // It is removed while it is still locked.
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
  std::forward_list<platform::Temporary> made_folders_;  // The deepest first.
  platform::File lock_;
  std::optional<platform::Temporary> folder_;
  std::list<platform::Temporary> files_;
};

}  // namespace onnxfit
