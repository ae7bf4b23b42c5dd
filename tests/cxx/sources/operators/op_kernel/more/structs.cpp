// The host has its own copy of these structs. CMakeLists.txt names this file.
#include "kernel_operator.h"

namespace mine {
struct Pair {
    int32_t first, second;
};
}  // namespace mine

extern "C" __global__ __aicore__ void plain_structs(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(mine::Pair);
    ASSERT(GetBlockNum() != 0);     // a chip's build drops it, so the missing AscendC:: goes unseen
    GET_TILING_DATA(data, tiling);  // read
    *reinterpret_cast<__gm__ DTYPE_Y*>(y) = 10 * data.first + data.second;
}
