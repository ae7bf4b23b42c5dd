// The tilings, as a kernel reads them.
#pragma once

#include "ascend_jit/generated/cube_tiling.h"
#include "ascend_jit/hccl_tiling_data.h"
#include "ascend_jit/softmax_tiling.h"

using AscendC::tiling::LogSoftMaxTiling;
using AscendC::tiling::SoftMaxTiling;
using AscendC::tiling::TCubeTiling;
