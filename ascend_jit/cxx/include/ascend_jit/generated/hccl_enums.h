// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/bridge.h"
namespace AscendC {
enum HcclDataType : int32_t { HCCL_DATA_TYPE_INT8 = 0, HCCL_DATA_TYPE_INT16 = 1, HCCL_DATA_TYPE_INT32 = 2, HCCL_DATA_TYPE_FP16 = 3, HCCL_DATA_TYPE_FP32 = 4, HCCL_DATA_TYPE_INT64 = 5, HCCL_DATA_TYPE_UINT64 = 6, HCCL_DATA_TYPE_UINT8 = 7, HCCL_DATA_TYPE_UINT16 = 8, HCCL_DATA_TYPE_UINT32 = 9, HCCL_DATA_TYPE_FP64 = 10, HCCL_DATA_TYPE_BFP16 = 11, HCCL_DATA_TYPE_INT128=12, HCCL_DATA_TYPE_HIF8=14, HCCL_DATA_TYPE_FP8E4M3=15, HCCL_DATA_TYPE_FP8E5M2=16, HCCL_DATA_TYPE_FP8E8M0=17, HCCL_DATA_TYPE_RESERVED=18 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HcclDataType value_) { putCall(message_, "mc2.HcclDataType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum HcclReduceOp : int32_t { HCCL_REDUCE_SUM = 0, HCCL_REDUCE_PROD = 1, HCCL_REDUCE_MAX = 2, HCCL_REDUCE_MIN = 3, HCCL_REDUCE_RESERVED=4 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HcclReduceOp value_) { putCall(message_, "mc2.HcclReduceOp", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class HcclCMDType : int32_t { HCCL_CMD_ALLREDUCE = 2, HCCL_CMD_ALLGATHER = 6, HCCL_CMD_REDUCE_SCATTER = 7, HCCL_CMD_ALLTOALLV = 8, HCCL_CMD_ALLTOALL = 10, HCCL_CMD_INVALID=0, HCCL_CMD_BROADCAST=1, HCCL_CMD_REDUCE=3, HCCL_CMD_SEND=4, HCCL_CMD_RECEIVE=5, HCCL_CMD_ALLTOALLVC=9, HCCL_CMD_GATHER=11, HCCL_CMD_SCATTER=12, HCCL_CMD_BATCH_SEND_RECV=13, HCCL_CMD_BATCH_PUT=14, HCCL_CMD_BATCH_GET=15, HCCL_CMD_ALLGATHER_V=16, HCCL_CMD_REDUCE_SCATTER_V=17, HCCL_CMD_BATCH_WRITE=18, HCCL_CMD_HALF_ALLTOALLV=20, HCCL_CMD_ALL=21 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HcclCMDType value_) { putCall(message_, "mc2.HcclCMDType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum HcclServerType : int32_t { HCCL_SERVER_TYPE_AICPU = 0, HCCL_SERVER_TYPE_CCU=1, HCCL_SERVER_TYPE_END=2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HcclServerType value_) { putCall(message_, "mc2.HcclServerType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CoreType : uint8_t { DEFAULT = 0, ON_AIV = 1, ON_AIC = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CoreType value_) { putCall(message_, "mc2.CoreType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class MC2_BUFFER_LOCATION : int32_t { MC2_BUFFER_TYPE_DEFAULT = 0, MC2_BUFFER_TYPE_OUTPUT = 1, MC2_BUFFER_TYPE_WINDOW_IN = 2, MC2_BUFFER_TYPE_WINDOW_OUT = 3, MC2_BUFFER_TYPE_WORKSPACE = 4, MC2_BUFFER_TYPE_INPUT = 5, MC2_BUFFER_TYPE_COMMOUT = 6, MC2_BUFFER_TYPE_END = 7 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::MC2_BUFFER_LOCATION value_) { putCall(message_, "mc2.MC2_BUFFER_LOCATION", static_cast<int32_t>(value_)); } }
