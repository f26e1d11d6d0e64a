#pragma once

#include <functional>

#include "job/job.h"

namespace onnxfit {

/// Checks one model, and converts it if the job has an output. Whatever goes wrong ends up in the report.
ModelReport run(const Job& job);

/// The job's report, as `work` fills it in or makes it an error by throwing.
ModelReport report_on(const Job& job, const std::function<void(ModelReport&)>& work);

/// Whether `--fail-on` finds anything in the report so far.
bool fails_on(const Job& job, const ModelReport& report);

/// Calls `work`, and makes any exception the report's error.
void catching_errors(ModelReport& report, const std::function<void()>& work);

/// Takes a verification's outcome into a report whose status is so far Fits or DoesNotFit.
void record(Verification verification, const VerifyOptions& options, ModelReport& report);

}  // namespace onnxfit
