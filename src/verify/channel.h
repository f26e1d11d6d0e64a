// Tensors on their way between a process and its child.
#pragma once

#include "platform/process.h"
#include "verify/datum.h"

namespace onnxfit {

void write_data(const platform::Channel& channel, const Data& data);
Data read_data(const platform::Channel& channel);

}  // namespace onnxfit
