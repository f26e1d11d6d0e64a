// libonnx sees a large model one distinct node at a time. That must find what its check of the whole model finds.
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "io/load.h"
#include "io/save.h"
#include "target/legality.h"

namespace onnxfit {
namespace {

/// Makes one random edit, which often leaves the model invalid.
void mutate(Model& model, std::mt19937& random) {
  std::vector<Node*> nodes;
  for_each_node(*model.graph, [&](Node& node) { nodes.push_back(&node); });
  Node& node = *nodes[random() % nodes.size()];
  const Node& other = *nodes[random() % nodes.size()];
  const bool is_visible = &other.graph() == model.graph.get();
  switch (random() % 6) {
    case 0:
      if (node.subgraphs().empty()) node.op = other.op;
      break;
    case 1:
      if (is_visible && !node.inputs().empty()) node.set_input(random() % node.inputs().size(), other.output());
      break;
    case 2:
      node.set({"axis", static_cast<int>(random() % 9) - 4});
      break;
    case 3:
      if (node.output()) {
        node.output()->declared = std::make_shared<const Declaration>(
            Declaration{.type = random() % 2 == 0 ? DataType::Float : DataType::Int64,
                        .shape = Shape(random() % 4, 1 + random() % 3)});
      }
      break;
    case 4:
      if (node.output() && other.output()) node.output()->name = other.output()->name;
      break;
    default:
      if (!node.inputs().empty()) node.set_inputs({node.inputs().begin(), node.inputs().end() - 1});
  }
}

TEST(OfficialCheck, FindsTheSameNodeByNodeInMutatedExports) {
  const Target target = Target::find("opset-18");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/exports")) {
    if (entry.path().extension() == ".onnx") paths.insert(entry.path());
  }
  int faulty = 0;
  int sound = 0;
  for (const std::filesystem::path& path : paths) {
    for (int trial = 0; trial < 12; ++trial) {
      Model model = load_model(path);
      if (model.ir_version < 4) break;
      if (trial > 0) mutate(model, random);
      const StagedModel file = StagedModel::write(model, testing::TempDir() + "onnxfit-mutant.onnx");
      const auto fault = official_check(file.path(), target, Inspection::Whole);
      EXPECT_EQ(official_check(file.path(), target, Inspection::NodeByNode).has_value(), fault.has_value())
          << path << ", trial " << trial << ": " << fault.value_or("no fault");
      ++(fault ? faulty : sound);
      for_each_node(*model.graph, [](Node& node) { node.set_inputs({}); });  // A node may read a later one now.
    }
  }
  EXPECT_GT(faulty, 200);
  EXPECT_GT(sound, 100);
}

}  // namespace
}  // namespace onnxfit
