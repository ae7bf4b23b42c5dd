// TCubeTiling, as a kernel reads it.
#pragma once

#include "ascend_jit/generated/cube_tiling.h"

using AscendC::tiling::TCubeTiling;
