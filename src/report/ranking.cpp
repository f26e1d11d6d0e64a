#include "report/ranking.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "report/causes.h"
#include "support/text.h"

namespace onnxfit {
namespace {

constexpr std::size_t kMostRows = 20;

struct Obstacle {
  bool fixable;
  std::string name;
  std::string target;

  auto operator<=>(const Obstacle&) const = default;
};

struct Toll {
  std::vector<std::string> models;
  int alone = 0;  ///< The models that nothing else holds back.
};

/// What `convert` cannot remove, or for a model that only needs converting, what it can.
std::set<Obstacle> obstacles(const Report& report, const ModelReport& model) {
  const bool fixable = model.status == Status::Fixable;
  if (fixable ? report.fixable_passes : model.status != Status::DoesNotFit) return {};
  std::set<Obstacle> all;
  for (const Cause& cause : causes(model.blockers)) {
    if (cause.first().fixable != fixable) continue;
    all.insert({fixable, cause.first().op.empty() ? cause.first().code : subject(cause), model.target});
  }
  return all;
}

std::vector<std::pair<Obstacle, Toll>> ranked(const Report& report) {
  std::map<Obstacle, Toll> tolls;
  for (const ModelReport& model : report.models) {
    const std::set<Obstacle> all = obstacles(report, model);
    for (const Obstacle& obstacle : all) {
      tolls[obstacle].models.push_back(model.path);
      if (all.size() == 1) ++tolls[obstacle].alone;
    }
  }
  std::vector<std::pair<Obstacle, Toll>> rows(tolls.begin(), tolls.end());
  std::ranges::stable_sort(rows, {}, [](const auto& row) {
    return std::tuple(row.first.fixable, -std::ssize(row.second.models), -row.second.alone);
  });
  return rows;
}

}  // namespace

void add_ranking(const Report& report, bool several_targets, Page& page) {
  const std::vector<std::pair<Obstacle, Toll>> rows = ranked(report);
  if (rows.empty()) return;
  Block table{Block::Kind::Table};
  const auto add_row = [&](std::vector<Block::Cell> cells) {
    if (!rows.back().first.fixable) cells.erase(cells.begin() + 4);
    if (!several_targets) cells.erase(cells.begin() + 1);
    table.rows.push_back(std::move(cells));
  };
  add_row({{"blocker"}, {"target"}, {"models"}, {"alone"}, {"convert"}, {"such as"}});
  for (const auto& [obstacle, toll] : std::span(rows).first(std::min(rows.size(), kMostRows))) {
    add_row({{obstacle.name, obstacle.fixable ? Tone::Caution : Tone::Bad},
             {obstacle.target},
             {to_text(toll.models.size())},
             {to_text(toll.alone)},
             {obstacle.fixable ? "removes it" : "cannot"},
             {toll.models.front()}});
  }
  const std::string cut = rows.size() > kMostRows ? cat(" (the first ", kMostRows, " of ", rows.size(), ")") : "";
  page.push_back({Block::Kind::Heading, "Blockers, by the models that each holds back" + cut});
  page.push_back(std::move(table));
}

}  // namespace onnxfit
