#pragma once

#include "onnxfit/note.h"
#include "onnxfit/verification.h"
