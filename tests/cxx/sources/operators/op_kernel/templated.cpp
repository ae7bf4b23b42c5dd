#include "kernel_operator.h"
#include "templated_key.h"

struct Pair {
    int32_t first, second;
};

template <typename T, int WIDTH, bool IS_WIDE>
__global__ __aicore__ void templated(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(Pair);
    auto* out = reinterpret_cast<__gm__ T*>(y);
    out[0] = WIDTH;
    out[1] = IS_WIDE;
    out[2] = g_coreType == AscendC::AIC;
}
