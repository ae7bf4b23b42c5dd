// Hccl's calls and their misuses, each as a scene. A test finds a line by its comment.
#include "adv_api/hccl/hccl.h"
#include "collectives_tiling.h"
#include "lib/hccl/hccl.h"

using namespace AscendC;
using Element = DTYPE_SEND;
using Tiling = CollectivesTiling;

constexpr auto FP32 = HcclDataType::HCCL_DATA_TYPE_FP32;
constexpr auto SUM = HCCL_REDUCE_SUM;
static constexpr HcclServerConfig SECOND_CORE = {CoreType::ON_AIV, 1};

#define SCENE(name) if (std::strcmp(scene, name) == 0)

int32_t rankOfChip = -1, calls;
__BLOCK_LOCAL__ int32_t indexOfCore = -1;

__aicore__ inline int32_t nextNumber()
{
    static int32_t number = 10;
    return number++;
}

template <typename T = float>
__aicore__ inline GlobalTensor<T> at(GM_ADDR address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

__aicore__ inline void flush(GM_ADDR address)
{
    DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(at(address));
}

// These come between a right start and a right end.
__aicore__ inline void play(const char* scene, Hccl<>& hccl, GM_ADDR send, GM_ADDR recv,
                            GM_ADDR scratch)
{
    const uint32_t own = hccl.GetRankId(), ranks = hccl.GetRankDim();
    SCENE("gather") hccl.AllGather<true>(send, recv, 1, FP32, 2, 2);
    SCENE("scatter") hccl.ReduceScatter<true>(send, recv, 1, FP32, SUM, 2, 2);
    SCENE("exchange") hccl.AlltoAll<true>(send, recv, 2, FP32);
    SCENE("reduce")
    {
        const HcclHandle handle = hccl.AllReduce(send, recv, 1, FP32, HCCL_REDUCE_MAX, 2);
        assert(handle == 0 && hccl.Query(handle) == 0);
        hccl.Commit(handle);
        assert(hccl.Wait(handle) == HCCL_SUCCESS);
        hccl.Commit(handle);
        while (hccl.Query(handle) < 2) {
        }
        assert(hccl.AllReduce(send, recv, 1, FP32, SUM, 0) == INVALID_HANDLE_ID);
    }
    SCENE("uneven")
    {
        uint64_t sent[2][2] = {{1, 2}, {1, 1}}, got[2][2] = {{1, 1}, {2, 1}};
        uint64_t from[2] = {0, 1}, to[2] = {0, 2};
        hccl.AlltoAllV<true>(send, sent[own], from, FP32, recv, got[own], to, FP32);  // uneven
    }
    SCENE("window")
    {
        GM_ADDR window = hccl.GetWindowsInAddr(own);
        assert(hccl.GetWindowsOutAddr(ranks) == nullptr && hccl.GetWindowsOutAddr(own) != window);
        *reinterpret_cast<__gm__ float*>(window) = *reinterpret_cast<__gm__ float*>(send);
        flush(window);
        hccl.Wait(hccl.AllReduce<true>(window, recv + 64, 1, FP32, SUM));
        auto* const out = reinterpret_cast<__gm__ float*>(recv);
        for (uint32_t rank = 0; rank < 16; ++rank) {
            GM_ADDR peer = hccl.GetWindowsInAddr(rank % ranks);
            out[rank] = *reinterpret_cast<__gm__ float*>(peer) + out[16];
        }
        flush(recv);
    }
    SCENE("variables")
    {
        // Every other rank runs during the Wait, and every other core during the barrier.
        const bool isFirst = GetBlockIdx() == 0;
        const int32_t found = indexOfCore, number = nextNumber();
        indexOfCore = 100 * own + GetBlockIdx();
        if (isFirst) {
            rankOfChip = own;
            ++calls;
        }
        hccl.Wait(hccl.AllGather<true>(send, scratch, 1, FP32));
        SyncAll();
        const int32_t values[] = {rankOfChip, calls, number, found, indexOfCore,
                                  std::is_integral_v<Element>, TILING_KEY_IS(2) && !TILING_KEY_IS(1)};
        for (int index = 0; index < 16; ++index) {
            at<Element>(recv).SetValue(16 * GetBlockIdx() + index, index < 7 ? values[index] : 0);
        }
        flush(recv);
    }
    for (const bool isEarly : {false, true}) {
        // Long enough for the runtime to repeat the calls, with other ranks running in between.
        SCENE(isEarly ? "stream too early" : "stream")
        {
            TPipe pipe;
            TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
            pipe.InitBuffer(queue, 1, 32);
            const HcclHandle handle = hccl.AllGather(send, recv, 8, FP32, 320, 40);
            for (uint32_t turn = 0; turn < 40; ++turn) {
                hccl.Commit(handle);
                if (!(isEarly && turn == 39)) {
                    hccl.Wait(handle);
                }
                auto piece = queue.AllocTensor<float>();
                DataCopy(piece, at(recv)[(own + 1) % ranks * 320 + turn * 8], 8);  // stream
                queue.EnQue(piece);
                piece = queue.DeQue<float>();
                DataCopy(at(recv)[ranks * 320 + turn * 8], piece, 8);
                queue.FreeTensor(piece);
            }
        }
    }

    SCENE("raw read")
    {
        hccl.AllGather<true>(send, recv, 2, FP32, 0);
        assert(reinterpret_cast<__gm__ float*>(recv)[1] != -1);  // raw read
    }
    SCENE("unwritten") hccl.AllGather<true>(scratch, recv, 2, FP32, 0);  // unwritten
    SCENE("extra wait") hccl.Wait(hccl.AllGather(send, recv, 2, FP32, 0));  // extra wait
    SCENE("extra commit") hccl.Commit(hccl.AllGather<true>(send, recv, 2, FP32, 0));  // extra commit
    SCENE("bad handle") hccl.Commit(3);  // bad handle
    SCENE("uncommitted") hccl.AllGather(send, recv, 2, FP32, 0);  // uncommitted
    SCENE("mismatch") hccl.AllGather<true>(send, recv, 1 + own, FP32, 2);  // mismatch
    SCENE("overlap") hccl.AllGather(send, recv, 1, FP32, 0, 2);  // overlap
    SCENE("too long") hccl.AllGather(send, recv, 2, FP32, 3);  // too long
    SCENE("null") hccl.AllGather(nullptr, recv, 2, FP32, 0);  // null
    SCENE("stack") hccl.AllGather((GM_ADDR)&own, recv, 1, FP32, 0);  // stack
    SCENE("product") hccl.AllReduce(send, recv, 2, FP32, HCCL_REDUCE_PROD);  // product
    SCENE("small float") hccl.AllGather(send, recv, 2, HCCL_DATA_TYPE_HIF8, 0);  // small float
    SCENE("batch") hccl.BatchWrite<true>(send, 1);  // batch
    SCENE("barrier") hccl.QueueBarrier<ScopeType::ALL>(0);  // barrier
    SCENE("queues") hccl.GetQueueNum();  // queues
    SCENE("steps") hccl.Iterate<false>(0, nullptr, 1);  // steps
    SCENE("no sync") hccl.Finalize<false>();  // no sync
    SCENE("old setter") hccl.SetCcTiling(send);  // old setter
    SCENE("bad offset") hccl.SetCcTilingV2(8);  // bad offset
    SCENE("fields") assert(*reinterpret_cast<uint32_t*>(GetHcclContext<0>() + 16));  // fields
    SCENE("second group") GetHcclContext<1>();  // second group
    SCENE("crash")
    {
        hccl.Wait(hccl.AllGather<true>(send, recv, 2, FP32, 0));
        if (own == 1) {
            __builtin_trap();  // crash
        }
    }
}

extern "C" __global__ __aicore__ void collectives(GM_ADDR send, GM_ADDR recv, GM_ADDR workspace,
                                                  GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    REGISTER_TILING_DEFAULT(CollectivesTiling);
    GET_TILING_DATA(t, tiling);
    const char* scene = t.scene;
    auto* const inGm = reinterpret_cast<__gm__ Tiling*>(tiling);
    GM_ADDR context = GetHcclContext<HCCL_GROUP_ID_0>();
    Hccl hccl;

    SCENE("second core")
    {
        Hccl<HcclServerType::HCCL_SERVER_TYPE_AICPU, SECOND_CORE> other;
        SetHcclContext<1>(context);
        other.InitV2(GetHcclContext<1>(), &t);
        other.SetCcTilingV2(offsetof(Tiling, gather));
        other.AllGather<true>(GetBlockIdx() == 1 ? send : recv, recv, 2, FP32, 0);
        other.Finalize();
        return;
    }
    SCENE("init")
    {
        hccl.Init(context, &inGm->init);
        assert(hccl.SetCcTiling(&inGm->gather) == HCCL_SUCCESS);
        hccl.AllGather<true>(send, recv, 2, FP32, 0);
        hccl.Finalize();
        return;
    }
    for (const bool reduces : {false, true}) {
        SCENE(reduces ? "bare reduce" : "bare")
        {
            hccl.Init(context);  // bare
            reduces ? hccl.AllReduce<true>(send, recv, 2, FP32, SUM)  // bare reduce
                    : hccl.AllGather<true>(send, recv, 2, FP32, 0);
            hccl.Finalize();
            return;
        }
    }
    SCENE("no init") hccl.GetRankId();  // no init
    SCENE("v2 in gm") hccl.InitV2(context, inGm);  // v2 in gm
    SCENE("v2 null") hccl.InitV2(context, nullptr);  // v2 null
    SCENE("v2 elsewhere") hccl.InitV2(context, &t.gather);  // v2 elsewhere
    SCENE("v1 on stack") hccl.Init(context, &t);  // v1 on stack
    SCENE("no context") hccl.InitV2(send, &t);  // no context
    SCENE("ccu") Hccl<HCCL_SERVER_TYPE_CCU>().InitV2(context, &t);  // ccu
    SCENE("only the head")
    {
        Tiling head;
        head.init = t.init;
        hccl.InitV2(context, &head);
        hccl.SetCcTilingV2(offsetof(Tiling, gather));  // only the head
    }

    hccl.InitV2(context, &t);  // start
    for (const size_t offset : {offsetof(Tiling, gather), offsetof(Tiling, scatter),
                                offsetof(Tiling, reduce), offsetof(Tiling, exchange),
                                offsetof(Tiling, uneven)}) {
        hccl.SetCcTilingV2(offset);  // set
    }
    play(scene, hccl, send, recv, GetUserWorkspace(workspace));
    SCENE("no finalize") return;
    SCENE("stuck")
    {
        if (hccl.GetRankId() == 1) {
            return;
        }
        hccl.Wait(hccl.AllGather<true>(send, recv, 2, FP32, 0));  // stuck
    }
    SyncAll();
    hccl.Finalize();
}
