#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "io/load.h"
#include "io/save.h"
#include "platform/machine.h"
#include "report/formats.h"
#include "support/text.h"
#include "zoo/footprint.h"
#include "zoo/pool.h"
#include "zoo/shard.h"

namespace onnxfit {
namespace {

namespace fs = std::filesystem;
using platform::usable_cores;
using platform::usable_memory;
using testing::Each;
using testing::ElementsAre;
using Kind = WorkerOutcome::Kind;

constexpr std::int64_t kMiB = 1 << 20;

class InFolder : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  void write(const std::string& name, std::string_view text) const {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  const fs::path folder = fs::path(testing::TempDir()) / cat("onnxfit-zoo-", getpid());
};

using Machine = InFolder;
using Pool = InFolder;
using Footprint = InFolder;

TEST_F(Machine, HasTheCoresOfItsAffinityMask) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  EXPECT_EQ(usable_cores(folder), CPU_COUNT(&all));
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(usable_cores(folder), 1);
  sched_setaffinity(0, sizeof all, &all);
}

TEST_F(Machine, KeepsToTheTightestGroupOfVersion2) {
  const int cores = usable_cores(folder);
  write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   8000 kB\n");
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(usable_cores(folder), cores);
  EXPECT_EQ(usable_memory(folder), 8000 * 1024);

  write("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  EXPECT_EQ(usable_cores(folder), std::min(cores, 2));
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n");
  EXPECT_EQ(usable_cores(folder), 1);
  EXPECT_EQ(usable_memory(folder), 4000);
}

TEST_F(Machine, FindsAContainersGroupOfVersion1AtTheTop) {
  const int cores = usable_cores(folder);
  write("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/a:b\n3:cpu,cpuacct:/docker/a:b\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(usable_cores(folder), cores);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  write("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 2000\n");
  EXPECT_EQ(usable_cores(folder), 1);
  EXPECT_EQ(usable_memory(folder), 5000);
}

std::vector<WorkerOutcome> outcomes(const Work& work, const PoolLimits& limits) {
  std::vector<WorkerOutcome> all(limits.timeouts.size());
  std::set<std::size_t> finished;
  run_in_pool(work, limits, [&](std::size_t task, const WorkerOutcome& outcome) {
    EXPECT_TRUE(finished.insert(task).second);
    all[task] = outcome;
  });
  EXPECT_EQ(finished.size(), all.size());
  return all;
}

/// Long enough for any machine, so that a task that is stuck fails the test and does not hang it.
std::vector<std::optional<double>> patience(std::size_t tasks) {
  std::vector<std::optional<double>> timeouts(tasks, 30);
  return timeouts;
}

auto weighing(std::int64_t bytes) {
  return [=](std::size_t) { return bytes; };
}

TEST_F(Pool, KeepsItsWorkersForTaskAfterTask) {
  std::set<std::string> processes;
  for (const WorkerOutcome& outcome :
       outcomes({weighing(0), [](std::size_t) { return to_text(getpid()); }}, {3, 0, patience(50)})) {
    processes.insert(outcome.result);
  }
  EXPECT_EQ(processes.size(), 3);
  EXPECT_FALSE(processes.contains(to_text(getpid())));
}

TEST_F(Pool, ACrashOrAHangCostsOneTaskAndFreesItsMemory) {
  const auto perform = [](std::size_t task) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    if (task == 0) std::abort();
    if (task == 2) raise(SIGSTOP);
    return to_text(task);
  };
  PoolLimits limits{2, 10, patience(5)};
  limits.timeouts[2] = 0.05;
  const std::vector<WorkerOutcome> all = outcomes({weighing(10), perform}, limits);
  EXPECT_EQ(all[0].kind, Kind::Died);
  EXPECT_EQ(all[0].death.cause, platform::Death::Cause::Crashed);
  EXPECT_EQ(all[0].death.words, strsignal(SIGABRT));
  EXPECT_EQ(all[2].kind, Kind::TimedOut);
  EXPECT_EQ(cat(all[1].result, all[3].result, all[4].result), "134");
}

TEST_F(Pool, RunsHeavyTasksAloneEvenIfTheyWeighMoreThanThereIs) {
  const auto perform = [&](std::size_t) {
    const bool alone = fs::create_directory(folder / "running");
    usleep(10'000);
    fs::remove(folder / "running");
    return std::string(alone ? "alone" : "together");
  };
  const auto weigh = [](std::size_t task) { return task % 2 == 0 ? 60 : 500; };
  EXPECT_THAT(outcomes({weigh, perform}, {3, 100, patience(8)}), Each(testing::Field(&WorkerOutcome::result, "alone")));
}

TEST_F(Pool, RunsTogetherWhatFitsTogether) {
  const auto meet = [&](std::size_t task) {
    write(to_text(task), "");
    while (!fs::exists(folder / to_text(1 - task))) usleep(1000);
    return std::string("met");
  };
  EXPECT_THAT(outcomes({weighing(50), meet}, {2, 100, patience(2)}),
              Each(testing::Field(&WorkerOutcome::result, "met")));
}

TEST_F(Footprint, CountsExternalWeightsOnlyIfTheyAreToBeRun) {
  Model model = parse_model_text(
      R"(<ir_version: 7, opset_import: ["": 11]> g (float[n] x) => (float[n] y) <float[1] w = {0}> { y = Add(x, w) })");
  model.graph->initializers().front()->facts.constant =
      Tensor::of_bytes(DataType::Float, {kMiB / 4}, std::string(kMiB, '\0'));
  model.external_data = true;
  Job job{.path = folder / "m.onnx", .output = "out.onnx"};
  StagedModel::write(model, job.path).commit();
  EXPECT_GT(footprint(job), 2 * kMiB);
  job.options.verify = false;
  EXPECT_LT(footprint(job), kMiB / 8);
}

std::vector<std::string> model_names(int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(cat("family-", i % 7, "/model-", i, ".onnx"));
  return names;
}

TEST(Shards, DifferInSizeByOneAtMost) {
  for (const int models : {0, 3, 16, 101}) {
    for (const int count : {1, 4, 7}) {
      std::vector<int> sizes(count);
      for (const int shard : deal(model_names(models), count)) ++sizes.at(shard);
      EXPECT_LE(std::ranges::max(sizes) - std::ranges::min(sizes), 1) << models << " over " << count;
    }
  }
}

TEST(Shards, DependOnNoOrderAndLittleOnANewModel) {
  std::vector<std::string> names = model_names(400);
  const std::vector<int> before = deal(names, 8);
  std::vector<int> reversed = deal({names.rbegin(), names.rend()}, 8);
  std::ranges::reverse(reversed);
  EXPECT_EQ(reversed, before);
  for (int i = 0; i < 20; ++i) {
    names.push_back(cat("a-new-model-", i, ".onnx"));
    const std::vector<int> after = deal(names, 8);
    names.pop_back();
    int moved = 0;
    for (std::size_t model = 0; model < names.size(); ++model) moved += after[model] != before[model] ? 1 : 0;
    EXPECT_LE(moved, 20) << "dealing in turn would move them all";
  }
}

/// No field has its default value.
ModelReport full_report() {
  const auto notes = [](const std::string& code) { return std::vector<Note>{{code, code + " message", "tensor"}}; };
  const Blocker blocker{"code", "message", "Op", "domain", "node", 3,        {"loop/body"}, "t",
                        true,   true,      2,    "later",  true,   {"rule"}, notes("b"),    "reason"};
  return {"a.onnx",
          "b.onnx",
          "target",
          "source",
          "phrase",
          Status::BadInput,
          "error",
          "out.onnx",
          true,
          {blocker},
          Outline{5, 13},
          Outline{9, 11},
          {{"rule", 4}},
          notes("a"),
          notes("w"),
          notes("i"),
          notes("n"),
          {{"step", "do", "ls"}},
          {Verification::Status::Failed, "differs", "y", "rule", notes("v")},
          {{"part.onnx", true, {"x"}, {"y"}, 7, 0.1}},
          "digraph {}"};
}

TEST(Transfer, KeepsEveryFieldAndEveryByte) {
  ModelReport sent = full_report();
  sent.blockers[0].node = std::string("\xff\0n", 3);
  const ModelReport received = unpack(pack(sent));
  EXPECT_EQ(as_json(Report{.models = {received}}), as_json(Report{.models = {sent}}));
  EXPECT_EQ(received.blockers[0].node, sent.blockers[0].node);
  EXPECT_EQ(received.status, sent.status);
  EXPECT_EQ(received.drawing, sent.drawing);
  EXPECT_EQ(received.verification.warnings, sent.verification.warnings);
}

TEST(StoredReport, ReadsBackAsItWasWritten) {
  const Report report{Command::Convert, "1.0", {full_report(), {.path = "crashed.onnx"}}, true};
  const std::string text = as_json(report, ShardLabel{2, 3, "zoo", {4, 1}});
  const StoredReport stored = read_json(text);
  EXPECT_EQ(as_json(stored.report, stored.shard), text);
  EXPECT_THAT(stored.shard->positions, ElementsAre(4, 1));
}

}  // namespace
}  // namespace onnxfit
