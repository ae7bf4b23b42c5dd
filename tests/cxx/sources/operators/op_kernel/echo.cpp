// Writes what it was told into y.
#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"

#define SHORT_KEY 2

extern "C" __global__ __aicore__ void echo(GM_ADDR x, GM_ADDR values, GM_ADDR list, GM_ADDR y,
                                           GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    auto* out = reinterpret_cast<__gm__ float*>(y);
    if (TILING_KEY_IS(1)) {
        GET_TILING_DATA(data, tiling);  // read
        GET_TILING_DATA_MEMBER(EchoTiling, inner, inner, tiling);
        GET_TILING_DATA_PTR_WITH_STRUCT(EchoTiling, pointer, tiling);
        COPY_TILING_WITH_STRUCT(Inner, pointer->inner, copy);
        COPY_TILING_WITH_ARRAY(int16_t, 3, pointer->inner.shorts, shorts);
        *out++ = sizeof(DTYPE_X);
        *out++ = ORIG_DTYPE_X == DT_INT8;
        *out++ = FORMAT_X == FORMAT_FRACTAL_NZ;
        *out++ = FROM_CMAKE;
        *out++ = values == nullptr;
        *out++ =
            list == nullptr ? -1 : AscendC::ListTensorDesc(list).GetDataPtr<__gm__ float>(1)[0];
        *out++ = inner.flag + copy->shorts[1] + (*shorts)[2];
        for (int i = 0; i < pointer->count; ++i) {
            *out++ = data.facts[i];
        }
        AscendC::GetUserWorkspace(workspace)[63] = 1;  // workspace
    } else if (TILING_KEY_IS(SHORT_KEY)) {
        KERNEL_TASK_TYPE(SHORT_KEY, KERNEL_TYPE_AIC_ONLY);
        GET_TILING_DATA_WITH_STRUCT(EchoShortTiling, data, tiling);  // short read
        *out++ = data.only;
        *out++ = g_coreType == AscendC::AIC;
    }
}
