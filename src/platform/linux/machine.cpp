#include "platform/machine.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <vector>

#include "support/text.h"

namespace onnxfit::platform {
namespace {

namespace fs = std::filesystem;
using Number = std::optional<std::int64_t>;

/// A file's number at this position. None for "max" and -1, which both mean no limit.
Number number_in(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  std::int64_t number = -1;
  for (int i = 0; i <= position; ++i) stream >> number;
  return stream && number >= 0 ? Number(number) : std::nullopt;
}

/// The number on the line that starts with `key`.
Number field_in(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    std::string word;
    std::int64_t number = 0;
    if (std::istringstream(line) >> word >> number && word == key) return number;
  }
  return std::nullopt;
}

/// The folders of our control groups, of version 1 or 2, and of all above them. Some may not exist: a container often
/// has its own group mounted at the top, although it is told the full path.
std::vector<fs::path> control_groups(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(stream, id, ':') && std::getline(stream, controllers, ':') && std::getline(stream, group);) {
    if (!controllers.empty() && std::ranges::count(split(controllers, ','), controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const std::string& part : split(group, '/')) folders.push_back(folders.back() / part);
  }
  return folders;
}

int cores_in_mask() {
  std::array<cpu_set_t, 8> mask{};  // One holds only 1,024 cores.
  return sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
}

}  // namespace

int usable_cores(const std::string& root) {
  std::int64_t cores = cores_in_mask();
  const auto limit_to = [&](Number quota, Number period) {
    if (quota && period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  };
  for (const fs::path& group : control_groups(root, "cpu")) {
    limit_to(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1));
    limit_to(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us"));
  }
  return std::max<int>(cores, 1);
}

std::int64_t usable_memory(const std::string& root) {
  const Number kilobytes = field_in(fs::path(root) / "proc/meminfo", "MemAvailable:");
  std::int64_t bytes = kilobytes ? *kilobytes * 1024 : std::numeric_limits<std::int64_t>::max();
  for (const fs::path& group : control_groups(root, "memory")) {
    // Cached files count as used too, but they make way.
    const auto limit_to = [&](const char* file, std::string_view used) {
      const Number limit = number_in(group / file);
      if (limit) bytes = std::min(bytes, *limit - field_in(group / "memory.stat", used).value_or(0));
    };
    limit_to("memory.max", "anon");
    limit_to("memory.high", "anon");
    limit_to("memory.limit_in_bytes", "total_rss");
  }
  return std::max<std::int64_t>(bytes, 0);
}

}  // namespace onnxfit::platform
