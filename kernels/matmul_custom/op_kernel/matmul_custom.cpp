// c = a x b + bias on every core, with tails. docs/operators.md shows how to call it.
//
// With the macro FORGET_THE_TAIL, the last cores take a whole share.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;
using AType = MatmulType<TPosition::GM, CubeFormat::ND, DTYPE_A>;
using BType = MatmulType<TPosition::GM, CubeFormat::ND, DTYPE_B>;
using CType = MatmulType<TPosition::GM, CubeFormat::ND, DTYPE_C>;
using BiasType = MatmulType<TPosition::GM, CubeFormat::ND, DTYPE_BIAS>;

constexpr MatmulConfig USUAL = GetNormalConfig();
constexpr MatmulConfig LONG_ROWS = GetNormalConfig(true);  // of 65535 elements or more

template <const MatmulConfig& CONFIG>
__aicore__ inline void Multiply(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                                const MatmulCustomTilingData& data)
{
    const TCubeTiling& tiling = data.cubeTilingData;
    TPipe pipe;
    Matmul<AType, BType, CType, BiasType, CONFIG> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    if (GetBlockIdx() >= tiling.usedCoreNum) {  // an odd count leaves one vector core spare
        return;
    }

    GlobalTensor<DTYPE_A> gmA;
    GlobalTensor<DTYPE_B> gmB;
    GlobalTensor<DTYPE_C> gmC;
    gmA.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_A*>(a));
    gmB.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_B*>(b));
    gmC.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_C*>(c));

    const int64_t row = GetBlockIdx() % data.sharesDown * tiling.singleCoreM;
    const int64_t column = GetBlockIdx() / data.sharesDown * tiling.singleCoreN;
#ifndef FORGET_THE_TAIL
    mm.SetTail(Std::min<int32_t>(tiling.singleCoreM, tiling.M - row),
               Std::min<int32_t>(tiling.singleCoreN, tiling.N - column));
#endif
    mm.SetTensorA(gmA[row * tiling.Ka]);
    mm.SetTensorB(gmB[column]);
    if (tiling.isBias != 0) {
        GlobalTensor<DTYPE_BIAS> gmBias;
        gmBias.SetGlobalBuffer(reinterpret_cast<__gm__ DTYPE_BIAS*>(bias));
        mm.SetBias(gmBias[column]);
    }
    mm.IterateAll(gmC[row * tiling.N + column]);
    mm.End();
}

extern "C" __global__ __aicore__ void matmul_custom(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                                                    GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(1)) {
        Multiply<USUAL>(a, b, bias, c, data);
    } else if (TILING_KEY_IS(2)) {
        Multiply<LONG_ROWS>(a, b, bias, c, data);
    }
}
