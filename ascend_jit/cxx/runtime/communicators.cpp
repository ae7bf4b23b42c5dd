// The host's HCCL calls, as calls of cxx/aclnn/communicators.py and collectives.py.
#include <string.h>

#include "hccl/hccl.h"
#include "runtime.h"

namespace ascend_jit {
namespace {

template <typename... Arguments>
HcclResult runHccl(const char* name, const Arguments&... arguments)
{
    call(name, arguments...);
    return HCCL_SUCCESS;
}

struct CommName {
    char letters[COMM_NAME_MAX_LENGTH];
};

}  // namespace

extern "C" {

HcclResult HcclCommInitAll(uint32_t ndev, int32_t* devices, HcclComm* comms)
{
    call("aclnn.communicators.require_size", ndev);
    const auto name = call<CommName>("aclnn.communicators.create_whole",
                                     checked(devices, ndev * sizeof *devices));
    for (uint32_t rank = 0; rank < ndev; ++rank) {
        comms[rank] = reinterpret_cast<HcclComm>(
            call<uintptr_t>("aclnn.communicators.handle_of", textOf(name.letters), rank));
    }
    return HCCL_SUCCESS;
}

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo)
{
    *rootInfo = call<HcclRootInfo>("aclnn.communicators.new_root_info");
    return HCCL_SUCCESS;
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm)
{
    *comm = reinterpret_cast<HcclComm>(call<uintptr_t>("aclnn.communicators.join", nRanks,
                                                       checked(rootInfo, sizeof *rootInfo), rank));
    return HCCL_SUCCESS;
}

HcclResult HcclGetCommName(HcclComm comm, char* commName)
{
    const auto name = call<CommName>("aclnn.communicators.name_of", number(comm));
    memcpy(commName, name.letters, strlen(name.letters) + 1);
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize)
{
    *rankSize = call<uint32_t>("aclnn.communicators.size_of", number(comm));
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank)
{
    *rank = call<uint32_t>("aclnn.communicators.rank_of", number(comm));
    return HCCL_SUCCESS;
}

HcclResult HcclCommDestroy(HcclComm comm)
{
    return runHccl("aclnn.communicators.leave", number(comm));
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream)
{
    return runHccl("aclnn.collectives.barrier", number(comm), number(stream));
}

HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    return runHccl("aclnn.collectives.all_reduce", number(sendBuf), number(recvBuf), count,
                   static_cast<int>(dataType), static_cast<int>(op), number(comm), number(stream));
}

HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream)
{
    return runHccl("aclnn.collectives.reduce_scatter", number(sendBuf), number(recvBuf), recvCount,
                   static_cast<int>(dataType), static_cast<int>(op), number(comm), number(stream));
}

HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream)
{
    return runHccl("aclnn.collectives.all_gather", number(sendBuf), number(recvBuf), sendCount,
                   static_cast<int>(dataType), number(comm), number(stream));
}

HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType,
                        const void* recvBuf, uint64_t recvCount, HcclDataType recvType,
                        HcclComm comm, aclrtStream stream)
{
    return runHccl("aclnn.collectives.all_to_all", number(sendBuf), sendCount,
                   static_cast<int>(sendType), number(recvBuf), recvCount,
                   static_cast<int>(recvType), number(comm), number(stream));
}

HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream)
{
    return runHccl("aclnn.collectives.broadcast", number(buf), count, static_cast<int>(dataType),
                   root, number(comm), number(stream));
}
}

}  // namespace ascend_jit
