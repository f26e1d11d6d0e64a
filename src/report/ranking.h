#pragma once

#include "onnxfit/report.h"
#include "report/page.h"

namespace onnxfit {

/// The blockers of a zoo, by how many models each holds back. Adds nothing if none does.
void add_ranking(const Report& report, bool several_targets, Page& page);

}  // namespace onnxfit
