#include "split/min_cut.h"

#include <gtest/gtest.h>

#include "verify/random.h"

namespace onnxfit {
namespace {

struct Problem {
  std::vector<std::int64_t> gains;
  std::vector<MinCut::Link> links;

  /// Variable i is true if bit i is set.
  double worth(unsigned chosen) const {
    double sum = 0;
    for (std::size_t i = 0; i < gains.size(); ++i) sum += (chosen >> i & 1) != 0 ? gains[i] : 0;
    for (const MinCut::Link& link : links) {
      if ((chosen >> link.from & 1) > (chosen >> link.to & 1)) sum -= link.cost;
    }
    return sum;
  }
};

TEST(MinCut, FindsWhatTryingEveryChoiceFinds) {
  verify::Random random(1);
  for (int round = 0; round < 3000; ++round) {
    const int count = random.between(1, 10);
    Problem problem;
    MinCut network;
    for (int i = 0; i < count; ++i) network.gain(network.add(), problem.gains.emplace_back(random.between(-9, 9)));
    for (int left = random.below(3L * count); left > 0; --left) {
      const MinCut::Link& link = problem.links.emplace_back(random.below(count), random.below(count),
                                                            random.one_in(3) ? MinCut::kNever : random.below(8));
      network.imply(link.from, link.to, link.cost);
    }
    // The best choices are closed under union, so the one with the most true is also the highest number.
    unsigned expected = 0;
    for (unsigned chosen = 0; chosen < 1U << count; ++chosen) {
      if (problem.worth(chosen) >= problem.worth(expected)) expected = chosen;
    }
    const std::vector<bool> best = network.best();
    unsigned found = 0;
    for (int i = 0; i < count; ++i) found |= best[i] ? 1U << i : 0;
    ASSERT_EQ(found, expected) << "in round " << round;
  }
}

TEST(MinCut, TakesAChainOfAnyLength) {
  constexpr int kLength = 300'000;
  for (const int last : {1 - kLength, -kLength}) {
    MinCut network;
    for (int i = 0; i < kLength; ++i) network.gain(network.add(), i + 1 < kLength ? 1 : last);
    for (int i = 1; i < kLength; ++i) network.imply(i - 1, i);
    EXPECT_EQ(network.best(), std::vector<bool>(kLength, last > -kLength));
  }
}

}  // namespace
}  // namespace onnxfit
