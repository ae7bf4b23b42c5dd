#include "kernel_operator.h"
#include "split.h"

using namespace AscendC;

// y = x * factor + START + step, by way of the workspace.
extern "C" __global__ __aicore__ void scale(GM_ADDR x, __gm__ float* y, half factor,
                                            GM_ADDR workspace, Split split)
{
    const int64_t first = GetBlockIdx() * split.stride;
    GlobalTensor<float> input, kept;
    input.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x) + first);
    kept.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(GetUserWorkspace(workspace)) + first);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, split.each * sizeof(float));
    const LocalTensor<float> values = buffer.Get<float>();
    DataCopy(values, input, split.each);  // load
    PipeBarrier<PIPE_ALL>();
    Muls(values, values, static_cast<float>(factor), split.each);
    PipeBarrier<PIPE_ALL>();
    DataCopy(kept, values, split.each);  // keep
    PipeBarrier<PIPE_ALL>();
    for (uint32_t index = 0; index < split.each; ++index) {
        y[first + index] = reinterpret_cast<__gm__ float*>(workspace)[first + index] + START + step;
    }
}

extern "C" __global__ __aicore__ void mixed(GM_ADDR workspace, GM_ADDR)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if (ASCEND_IS_AIC) {
        printf("system %d\n", GetSysWorkSpacePtr() != nullptr);
        workspace[0] = 1;  // mark
    }
}

#ifdef ASCENDC_CPU_DEBUG

extern "C" __global__ __aicore__ void report(__gm__ uint32_t* number)
{
    printf("cube %d, key %d, number %u\n", ASCEND_IS_AIC, TILING_KEY_IS(7), *number);
}

#else

// HAVE_WORKSPACE holds for every kernel of a library, even for one that has no workspace.
extern "C" __global__ __aicore__ void clear(GM_ADDR output, GM_ADDR) { output[0] = 0; }

template <typename T, int Offset = 0>
__global__ __aicore__ void put(__gm__ T* y, T value, GM_ADDR, Split split)
{
    y[split.each] = value + Offset;
}

// As the stubs do, these launches take any pointer, and a struct by its address.
void scaleAndPut(uint32_t blocks, void* stream, void* x, void* y, void* workspace, Split split)
{
    scale<<<blocks, nullptr, stream>>>(x, y, 3, workspace, &split);
    put<float, 2><<<1, nullptr, stream>>>(y, 0.5F, workspace, split);
}

#endif
