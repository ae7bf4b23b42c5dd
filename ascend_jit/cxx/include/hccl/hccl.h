// The host's communicators and collectives, among the threads of one process. cxx/aclnn/ does the
// work. A call that fails stops the program.
#pragma once

#include "acl/acl.h"
#include "hccl/hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

HcclResult HcclCommInitAll(uint32_t ndev, int32_t* devices, HcclComm* comms);
HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo);
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm);
HcclResult HcclGetCommName(HcclComm comm, char* commName);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclCommDestroy(HcclComm comm);

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);
HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream);
HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType,
                        const void* recvBuf, uint64_t recvCount, HcclDataType recvType,
                        HcclComm comm, aclrtStream stream);
HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream);

#ifdef __cplusplus
}
#endif

// clang-format off
#define ASCEND_JIT_THREADS Give each rank a thread of one process with HcclCommInitAll or HcclCommInitRootInfo.
#define HcclCommInitClusterInfo ASCEND_JIT_REFUSE(HcclCommInitClusterInfo, ASCEND_JIT_THREADS)
#define HcclCommInitClusterInfoConfig ASCEND_JIT_REFUSE(HcclCommInitClusterInfoConfig, ASCEND_JIT_THREADS)
#define HcclCommInitRootInfoConfig ASCEND_JIT_REFUSE(HcclCommInitRootInfoConfig, ASCEND_JIT_THREADS)
#define HcclCreateSubCommConfig ASCEND_JIT_REFUSE(HcclCreateSubCommConfig, ASCEND_JIT_THREADS)

#define ASCEND_JIT_OTHERS See docs/callers.md for the collectives that are.
#define HcclReduce ASCEND_JIT_REFUSE(HcclReduce, ASCEND_JIT_OTHERS)
#define HcclScatter ASCEND_JIT_REFUSE(HcclScatter, ASCEND_JIT_OTHERS)
#define HcclSend ASCEND_JIT_REFUSE(HcclSend, ASCEND_JIT_OTHERS)
#define HcclRecv ASCEND_JIT_REFUSE(HcclRecv, ASCEND_JIT_OTHERS)
#define HcclBatchSendRecv ASCEND_JIT_REFUSE(HcclBatchSendRecv, ASCEND_JIT_OTHERS)
#define HcclAllGatherV ASCEND_JIT_REFUSE(HcclAllGatherV, ASCEND_JIT_OTHERS)
#define HcclReduceScatterV ASCEND_JIT_REFUSE(HcclReduceScatterV, ASCEND_JIT_OTHERS)
#define HcclAlltoAllV ASCEND_JIT_REFUSE(HcclAlltoAllV, ASCEND_JIT_OTHERS)
#define HcclAlltoAllVC ASCEND_JIT_REFUSE(HcclAlltoAllVC, ASCEND_JIT_OTHERS)
// clang-format on
