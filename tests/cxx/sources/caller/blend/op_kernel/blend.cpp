// y = x * factor + the second addend + offset
#include "blend_tiling.h"
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void blend(GM_ADDR x, GM_ADDR addends, GM_ADDR factor,
                                            GM_ADDR counts, GM_ADDR y, GM_ADDR workspace,
                                            GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(BlendTiling);
    GET_TILING_DATA(data, tiling);
    const auto real = [](GM_ADDR address) { return reinterpret_cast<__gm__ float*>(address); };
    const __gm__ float* addend = AscendC::ListTensorDesc(addends).GetDataPtr<float>(1);
    for (int64_t index = 0; index < data.count; ++index) {
        const float sum = real(x)[index] * *real(factor) + addend[index] + data.offset;
        real(y)[index] = sum;  // store
    }
}
