// c = a x b, and five = 1. The tiling says how far each copy runs past its output's end.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
#include "spill_tiling.h"

using namespace AscendC;
using In = MatmulType<TPosition::GM, CubeFormat::ND, half>;

extern "C" __global__ __aicore__ void spill(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR five,
                                            GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    REGISTER_TILING_DEFAULT(SpillTiling);
    GET_TILING_DATA(t, tiling);
    GlobalTensor<half> gmA, gmB;
    GlobalTensor<float> gmC, gmFive;
    gmA.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(a));
    gmB.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(b));
    gmC.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(c));
    gmFive.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(five));
    TPipe pipe;
    Matmul<In, In, MatmulType<TPosition::VECIN, CubeFormat::ND, float>> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t.cube);
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 8192);
    const LocalTensor<float> tile = buffer.Get<float>(), ones = tile[1536];

    Duplicate(ones, 1.0f, t.fills ? 16 : 5);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(gmFive, ones, DataCopyExtParams{1, (5u + t.extra) * 4, 0, 0, 0});  // block
    mm.SetTensorA(gmA);
    mm.SetTensorB(gmB);
    for (int column = 0; mm.Iterate(); column += 32) {
        mm.GetTensorC(tile, false, true);
        PipeBarrier<PIPE_ALL>();
        if (t.fills) {
            Duplicate(tile[25 * 32], 0.0f, 8);
            PipeBarrier<PIPE_ALL>();
        }
        DataCopy(gmC[column], tile, DataCopyParams{t.rows, 4, 0, 4});  // rows
        PipeBarrier<PIPE_ALL>();
    }
    mm.End();
}
