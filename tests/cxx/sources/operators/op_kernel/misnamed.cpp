#include "kernel_operator.h"

extern "C" __global__ __aicore__ void another(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {}
