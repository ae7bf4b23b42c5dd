// Consecutive rows of X form groups, and each group has its own weights: Y = relu(X x W[group]).
// The cube cores leave the products in the workspace, and the vector cores finish them.
// N must be a multiple of 8. This file has no host code: suites/grouped_matmul.toml launches it.
//
//     ascend-jit regress suites/grouped_matmul.toml
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

template <typename T>
using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, T>;

constexpr uint32_t chunk = 2048;  // floats that a vector core finishes at a time

__aicore__ inline void Finish(const GlobalTensor<float>& y, const GlobalTensor<float>& sums,
                              int64_t count, TQue<TPosition::VECIN, 1>& in,
                              TQue<TPosition::VECOUT, 1>& out)
{
    for (int64_t start = 0; start < count; start += chunk) {
        const uint32_t length = Std::min<int64_t>(chunk, count - start);
        LocalTensor<float> sum = in.AllocTensor<float>();
        DataCopy(sum, sums[start], length);
        in.EnQue(sum);
        sum = in.DeQue<float>();
        LocalTensor<float> result = out.AllocTensor<float>();
        Relu(result, sum, length);
        in.FreeTensor(sum);
        out.EnQue(result);
        result = out.DeQue<float>();
        DataCopy(y[start], result, length);
        out.FreeTensor(result);
    }
}

// `groupList` holds each group's number of rows. The tiling is one core's, for all the rows.
template <typename T>
__global__ __mix__(1, 2) void grouped_matmul(GM_ADDR x, GM_ADDR w, GM_ADDR groupList, GM_ADDR y,
                                             GM_ADDR workspace, TCubeTiling tiling, uint32_t groups)
{
    GlobalTensor<T> gmX, gmW;
    GlobalTensor<int64_t> groupRows;
    GlobalTensor<float> gmY, sums;
    gmX.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x));
    gmW.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(w));
    groupRows.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(groupList));
    gmY.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
    sums.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(GetUserWorkspace(workspace)));

    TPipe pipe;
    Matmul<Matrix<T>, Matrix<T>, Matrix<float>> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, 1, chunk * sizeof(float));
    pipe.InitBuffer(out, 1, chunk * sizeof(float));

    // The groups are dealt out in turn to the vector cores, of which each block has two.
    const int64_t n = tiling.N, k = tiling.Ka;
    int64_t end = 0;
    for (uint32_t group = 0; group < groups; ++group) {
        const int64_t top = end, rows = groupRows.GetValue(group);
        end += rows;
        if (rows == 0 || group % (2 * GetBlockNum()) != GetBlockIdx()) {
            continue;
        }
        mm.SetTail(rows, n);
        mm.SetTensorA(gmX[top * k]);
        mm.SetTensorB(gmW[group * k * n]);
        mm.IterateAll(sums[top * n]);
        mm.End();
        Finish(gmY[top * n], sums[top * n], rows * n, in, out);
    }
}
