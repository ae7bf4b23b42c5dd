// y = AllGather(x1) x x2 + bias on every rank. docs/mc2.md explains the attributes.
//
// Two macros switch a mistake on. With FORGET_THE_WAIT a core multiplies a tile that may not have
// arrived, and with FORGET_THE_BARRIER one core may finalise while another still waits.
#define ASCENDC_CUBE_ONLY
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
#include "all_gather_matmul_custom_tiling.h"

using namespace AscendC;

using Tiling = AllGatherMatmulCustomTilingData;
using Element = DTYPE_X1;
constexpr bool IS_BF16 = IsSameType<Element, bfloat16_t>::value;
using Bias = Conditional<IS_BF16, float, half>::type;  // the cube takes no bfloat16 bias

constexpr int64_t BIAS_CHUNK = 8192;  // elements that a vector core widens at a time
constexpr uint16_t BARRIER_FLAG = 8;
constexpr MatmulConfig LONG_ROWS = GetNormalConfig(true);  // of 65535 elements or more

template <typename T>
__aicore__ inline GlobalTensor<T> TensorAt(GM_ADDR address, int64_t offset)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address) + offset);
    return tensor;
}

// bfloat16 to float32, with the chunks dealt out among the vector cores.
__aicore__ inline void Widen(TPipe& pipe, GM_ADDR source, GM_ADDR target, int64_t count)
{
    TQue<TPosition::VECIN, 1> inbox;
    TQue<TPosition::VECOUT, 1> outbox;
    pipe.InitBuffer(inbox, 1, BIAS_CHUNK * sizeof(bfloat16_t));
    pipe.InitBuffer(outbox, 1, BIAS_CHUNK * sizeof(float));
    const int64_t step = GetBlockNum() * GetTaskRation() * BIAS_CHUNK;
    for (int64_t start = GetBlockIdx() * BIAS_CHUNK; start < count; start += step) {
        const auto length = static_cast<uint32_t>(Std::min(BIAS_CHUNK, count - start));
        const DataCopyExtParams narrowRun{1, length * 2, 0, 0, 0}, wideRun{1, length * 4, 0, 0, 0};
        auto narrow = inbox.AllocTensor<bfloat16_t>();
        DataCopyPad(narrow, TensorAt<bfloat16_t>(source, start), narrowRun,
                    DataCopyPadExtParams<bfloat16_t>());
        inbox.EnQue(narrow);
        narrow = inbox.DeQue<bfloat16_t>();
        auto wide = outbox.AllocTensor<float>();
        Cast(wide, narrow, RoundMode::CAST_NONE, length);
        inbox.FreeTensor(narrow);
        outbox.EnQue(wide);
        wide = outbox.DeQue<float>();
        DataCopyPad(TensorAt<float>(target, start), wide, wideRun);
        outbox.FreeTensor(wide);
    }
}

// One Matmul object, which serves the local block, the tiles and the tail in turn.
class Product {
public:
    __aicore__ inline Product(GM_ADDR x1, GM_ADDR x2, GM_ADDR bias, GM_ADDR y, const Tiling& t,
                              int64_t own, int64_t ranks)
        : x1(x1), x2(x2), bias(bias), y(y), t(t), own(own), ranks(ranks)
    {}

    // This core's share of the rank's own block, straight from the input.
    __aicore__ inline void MultiplyOwn()
    {
        if (GetBlockIdx() < t.localTiling.usedCoreNum) {
            Multiply(t.localTiling, GetBlockIdx(), own, t.gathersX2 ? x2 : x1, 0);
        }
    }

    // Its shares of the pieces that start at row `first` of the other ranks' blocks.
    __aicore__ inline void MultiplyOthers(const TCubeTiling& cube, GM_ADDR gathered, int64_t first)
    {
        const int64_t shares = cube.usedCoreNum, cores = GetBlockNum();
        for (int64_t index = GetBlockIdx(); index < (ranks - 1) * shares; index += cores) {
            const int64_t rank = index / shares + (index / shares >= own ? 1 : 0);
            Multiply(cube, index % shares, rank,
                     gathered + rank * t.rows * t.width * sizeof(Element), first);
        }
    }

private:
    __aicore__ inline void Multiply(const TCubeTiling& cube, int32_t share, int64_t rank,
                                    GM_ADDR block, int64_t first)
    {
        const int32_t sharesDown = Ceil(cube.M, cube.singleCoreM);
        const int32_t top = share % sharesDown * cube.singleCoreM;
        const int32_t left = share / sharesDown * cube.singleCoreN;
        const int64_t yWidth = t.gathersX2 ? ranks * t.n : t.n;
        mm.Init(&cube, GetTPipePtr());
        mm.SetOrgShape(t.m, t.n, t.k, t.k, yWidth);
        mm.SetTail(Std::min(cube.singleCoreM, cube.M - top),
                   Std::min(cube.singleCoreN, cube.N - left));

        const int64_t row = t.gathersX2 ? top : first + top;
        const int64_t column = t.gathersX2 ? first + left : left;
        const int64_t yRow = t.gathersX2 ? row : rank * t.m + row;
        const int64_t yColumn = t.gathersX2 ? rank * t.n + column : column;
        GM_ADDR a = t.gathersX2 ? x1 : block;
        GM_ADDR b = t.gathersX2 ? block : x2;
        mm.SetTensorA(TensorAt<Element>(a, t.isTransA ? row : row * t.k), t.isTransA);
        mm.SetTensorB(TensorAt<Element>(b, t.isTransB ? column * t.k : column), t.isTransB);
        if (t.hasBias) {
            mm.SetBias(TensorAt<Bias>(bias, yColumn));
        }
        mm.IterateAll(TensorAt<Element>(y, yRow * yWidth + yColumn));
        mm.End();
    }

    using Operand = MatmulType<TPosition::GM, CubeFormat::ND, Element, true>;  // may be transposed
    Matmul<Operand, Operand, MatmulType<TPosition::GM, CubeFormat::ND, Element>,
           MatmulType<TPosition::GM, CubeFormat::ND, Bias>, LONG_ROWS>
        mm;
    GM_ADDR x1;
    GM_ADDR x2;
    GM_ADDR bias;
    GM_ADDR y;
    const Tiling& t;
    int64_t own, ranks;
};

extern "C" __global__ __aicore__ void all_gather_matmul_custom(GM_ADDR x1, GM_ADDR x2, GM_ADDR bias,
                                                               GM_ADDR y, GM_ADDR gatherOut,
                                                               GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    REGISTER_TILING_DEFAULT(AllGatherMatmulCustomTilingData);
    GET_TILING_DATA(t, tiling);
    TPipe pipe;
    GM_ADDR scratch = GetUserWorkspace(workspace);
    if (t.biasBytes > 0) {
        if ASCEND_IS_AIV {
            Widen(pipe, bias, scratch, t.biasBytes / sizeof(float));
        }
        SyncAll<false>();
        bias = scratch;
    }
    if ASCEND_IS_AIV {
        return;
    }

    Hccl<HCCL_SERVER_TYPE_AICPU> hccl;
    hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &t);
    hccl.SetCcTilingV2(offsetof(Tiling, mc2CcTiling));

    // The input is ready, so every turn can be committed at once. A repeat of 0 prepares nothing.
    GM_ADDR send = t.gathersX2 ? x2 : x1;
    GM_ADDR recv = t.isGatherOut ? gatherOut : scratch + t.biasBytes;
    const HcclDataType type = IS_BF16 ? HCCL_DATA_TYPE_BFP16 : HCCL_DATA_TYPE_FP16;
    const int64_t block = t.rows * t.width, tailNum = t.tailRows > 0 ? 1 : 0;
    const int64_t tailAt = t.tileNum * t.tileRows * t.width * sizeof(Element);
    const HcclHandle tiles =
        hccl.AllGather<true>(send, recv, t.tileRows * t.width, type, block, t.tileNum);
    const HcclHandle tail = hccl.AllGather<true>(send + tailAt, recv + tailAt, t.tailRows * t.width,
                                                 type, block, tailNum);

    Product product(x1, x2, bias, y, t, hccl.GetRankId(), hccl.GetRankDim());
    product.MultiplyOwn();  // while the first tile travels
    for (int64_t turn = 0; turn < t.tileNum + tailNum; ++turn) {
        const bool isTail = turn == t.tileNum;
#ifndef FORGET_THE_WAIT
        hccl.Wait(isTail ? tail : tiles);
#endif
        const TCubeTiling& cube = isTail ? t.tailTiling : t.tileTiling;
        if (!t.rowsAreK) {
            product.MultiplyOthers(cube, recv, turn * t.tileRows);
        } else if (turn + 1 == t.tileNum + tailNum) {
            product.MultiplyOthers(cube, recv, 0);
        }
    }

#ifndef FORGET_THE_BARRIER
    // Finalize zeroes the counts that Wait reads, so every core must be past its last Wait.
    CrossCoreSetFlag<0, PIPE_FIX>(BARRIER_FLAG);
    CrossCoreWaitFlag(BARRIER_FLAG);
#endif
    hccl.Finalize();
}
