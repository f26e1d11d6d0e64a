// One machine's share of a zoo.
#pragma once

#include <string>
#include <vector>

#include "pipeline/task.h"
#include "report/shard_label.h"

namespace onnxfit {

/// For each name its shard, from 0. The shards' sizes differ by one at most, the order of the names does not matter,
/// and a name that comes or goes moves few others. The names must differ.
std::vector<int> deal(const std::vector<std::string>& names, int count);

/// Keeps the tasks of the models that fall to shard `index` of `count`, counting from 1.
ShardLabel keep_shard(std::vector<Task>& tasks, int index, int count);

}  // namespace onnxfit
