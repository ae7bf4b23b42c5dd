// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/dialect.h"
namespace AscendC {
enum class AtomicDtype : int32_t { ATOMIC_NONE = 0, ATOMIC_F32 = 1, ATOMIC_F16 = 2, ATOMIC_S16 = 3, ATOMIC_S32 = 4, ATOMIC_S8 = 5, ATOMIC_BF16 = 6 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::AtomicDtype value_) { putCall(message_, "AtomicDtype", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class AtomicOp : int32_t { ATOMIC_SUM = 0 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::AtomicOp value_) { putCall(message_, "AtomicOp", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class BlockMode : int32_t { BLOCK_MODE_NORMAL = 0, BLOCK_MODE_MATRIX = 1, BLOCK_MODE_VECTOR = 2, BLOCK_MODE_SMALL_CHANNEL = 3, BLOCK_MODE_DEPTHWISE = 4 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::BlockMode value_) { putCall(message_, "BlockMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CMPMODE : int32_t { LT = 0, GT = 1, EQ = 2, LE = 3, GE = 4, NE = 5 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CMPMODE value_) { putCall(message_, "CMPMODE", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CO2Layout : int32_t { NZ = 0, ROW_MAJOR = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CO2Layout value_) { putCall(message_, "CO2Layout", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CacheLine : int32_t { SINGLE_CACHE_LINE = 0, ENTIRE_DATA_CACHE = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CacheLine value_) { putCall(message_, "CacheLine", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CacheMode : int32_t { CACHE_MODE_DISABLE = 0, CACHE_MODE_NORMAL = 1, CACHE_MODE_LAST = 2, CACHE_MODE_PERSISTENT = 4 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CacheMode value_) { putCall(message_, "CacheMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class CacheRwMode : int32_t { READ = 1, WRITE = 2, RW = 3 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::CacheRwMode value_) { putCall(message_, "CacheRwMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class DataFormat : int32_t { ND = 0, NZ = 1, NCHW = 2, NC1HWC0 = 3, NHWC = 4, NCDHW = 5, NDC1HWC0 = 6, FRACTAL_Z_3D = 7 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::DataFormat value_) { putCall(message_, "DataFormat", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class DcciDst : int32_t { CACHELINE_ALL = 0, CACHELINE_UB = 1, CACHELINE_OUT = 2, CACHELINE_ATOMIC = 3 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::DcciDst value_) { putCall(message_, "DcciDst", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class DeQuantMode : int32_t { DEQUANT_WITH_SINGLE_ROW = 0, DEQUANT_WITH_MULTI_ROW = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::DeQuantMode value_) { putCall(message_, "DeQuantMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class DeqScale : int32_t { DEQ_NONE = 0, DEQ = 1, VDEQ = 2, DEQ8 = 3, VDEQ8 = 4, DEQ16 = 5, VDEQ16 = 6 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::DeqScale value_) { putCall(message_, "DeqScale", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class FmatrixMode : int32_t { FMATRIX_LEFT = 0, FMATRIX_RIGHT = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::FmatrixMode value_) { putCall(message_, "FmatrixMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class HF32Mode : int32_t { ENABLE = 0, DISABLE = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HF32Mode value_) { putCall(message_, "HF32Mode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class HF32TransMode : int32_t { NEAREST_ZERO = 0, NEAREST_EVEN = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HF32TransMode value_) { putCall(message_, "HF32TransMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class HardEvent : int32_t { MTE2_MTE1 = 0, MTE1_MTE2 = 1, MTE1_M = 2, M_MTE1 = 3, MTE2_V = 4, V_MTE2 = 5, MTE3_V = 6, V_MTE3 = 7, M_V = 8, V_M = 9, V_V = 10, MTE3_MTE1 = 11, MTE1_MTE3 = 12, MTE1_V = 13, MTE2_M = 14, M_MTE2 = 15, V_MTE1 = 16, M_FIX = 17, FIX_M = 18, MTE3_MTE2 = 19, MTE2_MTE3 = 20, S_V = 21, V_S = 22, S_MTE2 = 23, MTE2_S = 24, S_MTE3 = 25, MTE3_S = 26, MTE2_FIX = 27, FIX_MTE2 = 28, FIX_S = 29, M_S = 30, FIX_MTE3 = 31, MTE1_FIX = 32, FIX_MTE1 = 33, FIX_FIX = 34 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::HardEvent value_) { putCall(message_, "HardEvent", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class Hardware : int32_t { GM = 0, UB = 1, L1 = 2, L0A = 3, L0B = 4, L0C = 5, BIAS = 6, FIXBUF = 7, MAX = 8 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::Hardware value_) { putCall(message_, "Hardware", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class MaskMode : int32_t { NORMAL = 0, COUNTER = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::MaskMode value_) { putCall(message_, "MaskMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class MemDsbT : int32_t { ALL = 0, DDR = 1, UB = 2, SEQ = 3 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::MemDsbT value_) { putCall(message_, "MemDsbT", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class PipeMode : int32_t { SCALAR_MODE = 0, MTE3_MODE = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::PipeMode value_) { putCall(message_, "PipeMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class TPosition : int32_t { GM = 0, A1 = 1, A2 = 2, B1 = 3, B2 = 4, C1 = 5, C2 = 6, CO1 = 7, CO2 = 8, VECIN = 9, VECOUT = 10, VECCALC = 11, LCM = 11, SPM = 12, SHM = 12, TSCM = 13, C2PIPE2GM = 14, C2PIPE2LOCAL = 15, MAX = 16 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::TPosition value_) { putCall(message_, "TPosition", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class ReduceOrder : int32_t { ORDER_VALUE_INDEX = 0, ORDER_INDEX_VALUE = 1, ORDER_ONLY_VALUE = 2, ORDER_ONLY_INDEX = 3 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::ReduceOrder value_) { putCall(message_, "ReduceOrder", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class ReduceType : int32_t { SUM = 0, MAX = 1, MIN = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::ReduceType value_) { putCall(message_, "ReduceType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class RoundMode : int32_t { CAST_NONE = 0, CAST_RINT = 1, CAST_FLOOR = 2, CAST_CEIL = 3, CAST_ROUND = 4, CAST_TRUNC = 5, CAST_ODD = 6 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::RoundMode value_) { putCall(message_, "RoundMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class SELMODE : int32_t { VSEL_CMPMASK_SPR = 0, VSEL_TENSOR_SCALAR_MODE = 1, VSEL_TENSOR_TENSOR_MODE = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::SELMODE value_) { putCall(message_, "SELMODE", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class SoftmaxMode : int32_t { SOFTMAX_NORMAL = 0, SOFTMAX_OUTPUT_WITHOUT_BRC = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::SoftmaxMode value_) { putCall(message_, "SoftmaxMode", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class TransposeType : int32_t { TRANSPOSE_TYPE_NONE = 0, TRANSPOSE_NZ2ND_0213 = 1, TRANSPOSE_NZ2NZ_0213 = 2, TRANSPOSE_NZ2NZ_012_WITH_N = 3, TRANSPOSE_NZ2ND_012_WITH_N = 4, TRANSPOSE_NZ2ND_012_WITHOUT_N = 5, TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6, TRANSPOSE_ND2ND_ONLY = 7, TRANSPOSE_ND_UB_GM = 8, TRANSPOSE_GRAD_ND_UB_GM = 9, TRANSPOSE_ND2ND_B16 = 10, TRANSPOSE_NCHW2NHWC = 11, TRANSPOSE_NHWC2NCHW = 12 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::TransposeType value_) { putCall(message_, "TransposeType", static_cast<int32_t>(value_)); } }
namespace AscendC {
enum class pad_t : int32_t { PAD_NONE = 0 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, AscendC::pad_t value_) { putCall(message_, "pad_t", static_cast<int32_t>(value_)); } }
namespace AscendC {
struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0;
    uint32_t offsetWidth = 0;
    uint32_t scaleHeight = 0;
    uint32_t scaleWidth = 0;
    constexpr AntiQuantShapeInfo() {}
    constexpr AntiQuantShapeInfo(uint32_t offsetHeight_, uint32_t offsetWidth_, uint32_t scaleHeight_, uint32_t scaleWidth_) : offsetHeight(offsetHeight_), offsetWidth(offsetWidth_), scaleHeight(scaleHeight_), scaleWidth(scaleWidth_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::AntiQuantShapeInfo& value_) { putCall(message_, "AntiQuantShapeInfo", value_.offsetHeight, value_.offsetWidth, value_.scaleHeight, value_.scaleWidth); } }
namespace AscendC {
struct AscendQuantConfig {
    uint32_t calcCount = 0;
    uint32_t offsetCount = 0;
    uint32_t scaleCount = 0;
    uint32_t workLocalSize = 0;
    constexpr AscendQuantConfig() {}
    constexpr AscendQuantConfig(uint32_t calcCount_, uint32_t offsetCount_, uint32_t scaleCount_, uint32_t workLocalSize_) : calcCount(calcCount_), offsetCount(offsetCount_), scaleCount(scaleCount_), workLocalSize(workLocalSize_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::AscendQuantConfig& value_) { putCall(message_, "AscendQuantConfig", value_.calcCount, value_.offsetCount, value_.scaleCount, value_.workLocalSize); } }
namespace AscendC {
struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    constexpr BinaryRepeatParams() {}
    constexpr BinaryRepeatParams(uint8_t dstBlkStride_, uint8_t src0BlkStride_, uint8_t src1BlkStride_, uint8_t dstRepStride_, uint8_t src0RepStride_, uint8_t src1RepStride_) : dstBlkStride(dstBlkStride_), src0BlkStride(src0BlkStride_), src1BlkStride(src1BlkStride_), dstRepStride(dstRepStride_), src0RepStride(src0RepStride_), src1RepStride(src1RepStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::BinaryRepeatParams& value_) { putCall(message_, "BinaryRepeatParams", value_.dstBlkStride, value_.src0BlkStride, value_.src1BlkStride, value_.dstRepStride, value_.src0RepStride, value_.src1RepStride); } }
namespace AscendC {
struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    constexpr BrcbRepeatParams() {}
    constexpr BrcbRepeatParams(uint16_t dstBlkStride_, uint16_t dstRepStride_) : dstBlkStride(dstBlkStride_), dstRepStride(dstRepStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::BrcbRepeatParams& value_) { putCall(message_, "BrcbRepeatParams", value_.dstBlkStride, value_.dstRepStride); } }
namespace AscendC {
struct CopyRepeatParams {
    uint16_t dstStride = 0;
    uint16_t srcStride = 0;
    uint16_t dstRepeatSize = 8;
    uint16_t srcRepeatSize = 8;
    constexpr CopyRepeatParams() {}
    constexpr CopyRepeatParams(uint16_t dstStride_, uint16_t srcStride_, uint16_t dstRepeatSize_, uint16_t srcRepeatSize_) : dstStride(dstStride_), srcStride(srcStride_), dstRepeatSize(dstRepeatSize_), srcRepeatSize(srcRepeatSize_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::CopyRepeatParams& value_) { putCall(message_, "CopyRepeatParams", value_.dstStride, value_.srcStride, value_.dstRepeatSize, value_.srcRepeatSize); } }
namespace AscendC {
struct DataCopyCO12DstParams {
    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    ::QuantMode_t quantPre = ::QuantMode_t::NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false;
    bool nz2ndEn = false;
    uint8_t unitFlag = 0;
    uint8_t clipReluPre = 0;
    uint8_t eltWiseOp = 0;
    uint8_t sid = 0;
    constexpr DataCopyCO12DstParams() {}
    constexpr DataCopyCO12DstParams(uint16_t nSize_, uint16_t mSize_, uint32_t dstStride_, uint16_t srcStride_, ::QuantMode_t quantPre_, uint8_t reluPre_, bool channelSplit_, bool nz2ndEn_) : nSize(nSize_), mSize(mSize_), dstStride(dstStride_), srcStride(srcStride_), quantPre(quantPre_), reluPre(reluPre_), channelSplit(channelSplit_), nz2ndEn(nz2ndEn_) {}
    constexpr DataCopyCO12DstParams(uint16_t nSize_, uint16_t mSize_, uint32_t dstStride_, uint16_t srcStride_, ::QuantMode_t quantPre_, uint8_t reluPre_, bool channelSplit_, bool nz2ndEn_, uint8_t unitFlag_, uint8_t clipReluPre_, uint8_t eltWiseOp_, uint8_t sid_) : nSize(nSize_), mSize(mSize_), dstStride(dstStride_), srcStride(srcStride_), quantPre(quantPre_), reluPre(reluPre_), channelSplit(channelSplit_), nz2ndEn(nz2ndEn_), unitFlag(unitFlag_), clipReluPre(clipReluPre_), eltWiseOp(eltWiseOp_), sid(sid_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DataCopyCO12DstParams& value_) { putCall(message_, "DataCopyCO12DstParams", value_.nSize, value_.mSize, value_.dstStride, value_.srcStride, value_.quantPre, value_.reluPre, value_.channelSplit, value_.nz2ndEn, value_.unitFlag, value_.clipReluPre, value_.eltWiseOp, value_.sid); } }
namespace AscendC {
struct DataCopyEnhancedParams {
    AscendC::BlockMode blockMode = AscendC::BlockMode::BLOCK_MODE_NORMAL;
    AscendC::DeqScale deqScale = AscendC::DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    AscendC::pad_t padMode = AscendC::pad_t::PAD_NONE;
    uint64_t padValue = 0;
    uint64_t deqTensorAddr = 0;
    constexpr DataCopyEnhancedParams() {}
    constexpr DataCopyEnhancedParams(AscendC::BlockMode blockMode_, AscendC::DeqScale deqScale_, uint64_t deqValue_, uint8_t sidStoreMode_, bool isRelu_, AscendC::pad_t padMode_, uint64_t padValue_) : blockMode(blockMode_), deqScale(deqScale_), deqValue(deqValue_), sidStoreMode(sidStoreMode_), isRelu(isRelu_), padMode(padMode_), padValue(padValue_) {}
    constexpr DataCopyEnhancedParams(AscendC::BlockMode blockMode_, AscendC::DeqScale deqScale_, uint64_t deqValue_, uint8_t sidStoreMode_, bool isRelu_, AscendC::pad_t padMode_, uint64_t padValue_, uint64_t deqTensorAddr_) : blockMode(blockMode_), deqScale(deqScale_), deqValue(deqValue_), sidStoreMode(sidStoreMode_), isRelu(isRelu_), padMode(padMode_), padValue(padValue_), deqTensorAddr(deqTensorAddr_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DataCopyEnhancedParams& value_) { putCall(message_, "DataCopyEnhancedParams", value_.blockMode, value_.deqScale, value_.deqValue, value_.sidStoreMode, value_.isRelu, value_.padMode, value_.padValue, value_.deqTensorAddr); } }
namespace AscendC {
struct DataCopyExtParams {
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    uint32_t srcStride = 0;
    uint32_t dstStride = 0;
    uint32_t rsv = 0;
    constexpr DataCopyExtParams() {}
    constexpr DataCopyExtParams(uint16_t blockCount_, uint32_t blockLen_, uint32_t srcStride_, uint32_t dstStride_, uint32_t rsv_) : blockCount(blockCount_), blockLen(blockLen_), srcStride(srcStride_), dstStride(dstStride_), rsv(rsv_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DataCopyExtParams& value_) { putCall(message_, "DataCopyExtParams", value_.blockCount, value_.blockLen, value_.srcStride, value_.dstStride, value_.rsv); } }
namespace AscendC {
struct DataCopyOutParams {
    ::QuantMode_t quantMode = {};
    uint16_t cBurstNum = {};
    uint16_t burstLen = {};
    uint16_t srcStride = {};
    uint32_t dstStride = {};
    uint16_t oriNSize = {};
    bool enUnitFlag = {};
    uint64_t quantScalar = {};
    uint64_t cbufWorkspaceAddr = {};
    int32_t curM = {};
    int32_t curN = {};
    constexpr DataCopyOutParams() {}
    constexpr DataCopyOutParams(::QuantMode_t quantMode_, uint16_t cBurstNum_, uint16_t burstLen_, uint16_t srcStride_, uint32_t dstStride_, uint16_t oriNSize_, bool enUnitFlag_, uint64_t quantScalar_, uint64_t cbufWorkspaceAddr_, int32_t curM_, int32_t curN_) : quantMode(quantMode_), cBurstNum(cBurstNum_), burstLen(burstLen_), srcStride(srcStride_), dstStride(dstStride_), oriNSize(oriNSize_), enUnitFlag(enUnitFlag_), quantScalar(quantScalar_), cbufWorkspaceAddr(cbufWorkspaceAddr_), curM(curM_), curN(curN_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DataCopyOutParams& value_) { putCall(message_, "DataCopyOutParams", value_.quantMode, value_.cBurstNum, value_.burstLen, value_.srcStride, value_.dstStride, value_.oriNSize, value_.enUnitFlag, value_.quantScalar, value_.cbufWorkspaceAddr, value_.curM, value_.curN); } }
namespace AscendC {
template <typename _Tp> struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    _Tp paddingValue = 0;
    constexpr DataCopyPadExtParams() {}
    constexpr DataCopyPadExtParams(bool isPad_, uint8_t leftPadding_, uint8_t rightPadding_, _Tp paddingValue_) : isPad(isPad_), leftPadding(leftPadding_), rightPadding(rightPadding_), paddingValue(paddingValue_) {}
};
}
namespace ascend_jit { template <typename _Tp> void put(Message& message_, const AscendC::DataCopyPadExtParams<_Tp>& value_) { putCall(message_, "DataCopyPadExtParams", value_.isPad, value_.leftPadding, value_.rightPadding, value_.paddingValue); } }
namespace AscendC {
struct DataCopyParams {
    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    union { uint16_t srcStride = 0; uint16_t srcGap; };
    union { uint16_t dstStride = 0; uint16_t dstGap; };
    constexpr DataCopyParams() {}
    constexpr DataCopyParams(uint16_t blockCount_, uint16_t blockLen_, uint16_t srcStride_, uint16_t dstStride_) : blockCount(blockCount_), blockLen(blockLen_), srcStride(srcStride_), dstStride(dstStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DataCopyParams& value_) { putCall(message_, "DataCopyParams", value_.blockCount, value_.blockLen, value_.srcStride, value_.dstStride); } }
namespace AscendC {
struct DequantParams {
    uint32_t m = 0;
    uint32_t n = 0;
    uint32_t calCount = 0;
    constexpr DequantParams() {}
    constexpr DequantParams(uint32_t m_, uint32_t n_, uint32_t calCount_) : m(m_), n(n_), calCount(calCount_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::DequantParams& value_) { putCall(message_, "DequantParams", value_.m, value_.n, value_.calCount); } }
namespace AscendC {
struct FixpipeParamsV220 {
    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    ::QuantMode_t quantPre = ::QuantMode_t::NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1;
    uint16_t srcNdStride = 0;
    uint16_t dstNdStride = 0;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
    constexpr FixpipeParamsV220() {}
    constexpr FixpipeParamsV220(uint16_t nSize_, uint16_t mSize_, uint16_t srcStride_, uint32_t dstStride_, bool reluEn_) : nSize(nSize_), mSize(mSize_), srcStride(srcStride_), dstStride(dstStride_), reluEn(reluEn_) {}
    constexpr FixpipeParamsV220(uint16_t nSize_, uint16_t mSize_, uint16_t srcStride_, uint32_t dstStride_, bool reluEn_, ::QuantMode_t quantPre_, int64_t deqScalar_, uint16_t ndNum_, uint16_t srcNdStride_, uint16_t dstNdStride_, uint8_t unitFlag_) : nSize(nSize_), mSize(mSize_), srcStride(srcStride_), dstStride(dstStride_), reluEn(reluEn_), quantPre(quantPre_), deqScalar(deqScalar_), ndNum(ndNum_), srcNdStride(srcNdStride_), dstNdStride(dstNdStride_), unitFlag(unitFlag_) {}
    constexpr FixpipeParamsV220(uint16_t nSize_, uint16_t mSize_, uint16_t srcStride_, uint32_t dstStride_, bool reluEn_, ::QuantMode_t quantPre_, int64_t deqScalar_, uint16_t ndNum_, uint16_t srcNdStride_, uint16_t dstNdStride_, uint8_t unitFlag_, bool isChannelSplit_) : nSize(nSize_), mSize(mSize_), srcStride(srcStride_), dstStride(dstStride_), reluEn(reluEn_), quantPre(quantPre_), deqScalar(deqScalar_), ndNum(ndNum_), srcNdStride(srcNdStride_), dstNdStride(dstNdStride_), unitFlag(unitFlag_), isChannelSplit(isChannelSplit_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::FixpipeParamsV220& value_) { putCall(message_, "FixpipeParamsV220", value_.nSize, value_.mSize, value_.srcStride, value_.dstStride, value_.reluEn, value_.quantPre, value_.deqScalar, value_.ndNum, value_.srcNdStride, value_.dstNdStride, value_.unitFlag, value_.isChannelSplit); } }
namespace AscendC {
struct GatherMaskParams {
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
    constexpr GatherMaskParams() {}
    constexpr GatherMaskParams(uint8_t src0BlockStride_, uint16_t repeatTimes_, uint16_t src0RepeatStride_, uint8_t src1RepeatStride_) : src0BlockStride(src0BlockStride_), repeatTimes(repeatTimes_), src0RepeatStride(src0RepeatStride_), src1RepeatStride(src1RepeatStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::GatherMaskParams& value_) { putCall(message_, "GatherMaskParams", value_.src0BlockStride, value_.repeatTimes, value_.src0RepeatStride, value_.src1RepeatStride); } }
namespace AscendC {
struct GatherRepeatParams {
    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    constexpr GatherRepeatParams() {}
    constexpr GatherRepeatParams(uint8_t dstBlkStride_, uint16_t dstRepStride_) : dstBlkStride(dstBlkStride_), dstRepStride(dstRepStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::GatherRepeatParams& value_) { putCall(message_, "GatherRepeatParams", value_.dstBlkStride, value_.dstRepStride); } }
namespace AscendC {
template <typename _Tp> struct InitConstValueParams {
    uint16_t repeatTimes = 0;
    uint16_t blockNum = 0;
    uint16_t dstGap = 0;
    _Tp initValue = 0;
    constexpr InitConstValueParams() {}
    constexpr InitConstValueParams(uint16_t repeatTimes_, _Tp initValue_) : repeatTimes(repeatTimes_), initValue(initValue_) {}
    constexpr InitConstValueParams(uint16_t repeatTimes_, uint16_t blockNum_, uint16_t dstGap_, _Tp initValue_) : repeatTimes(repeatTimes_), blockNum(blockNum_), dstGap(dstGap_), initValue(initValue_) {}
};
}
namespace ascend_jit { template <typename _Tp> void put(Message& message_, const AscendC::InitConstValueParams<_Tp>& value_) { putCall(message_, "InitConstValueParams", value_.repeatTimes, value_.blockNum, value_.dstGap, value_.initValue); } }
namespace AscendC {
struct IsResetLoad3dConfig {
    bool isSetFMatrix = true;
    bool isSetPadding = true;
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::IsResetLoad3dConfig& value_) { putCall(message_, "IsResetLoad3dConfig", value_.isSetFMatrix, value_.isSetPadding); } }
namespace AscendC {
struct LoadData2DParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;
    constexpr LoadData2DParams() {}
    constexpr LoadData2DParams(uint16_t startIndex_, uint8_t repeatTimes_, uint16_t srcStride_, uint8_t sid_, uint16_t dstGap_, bool ifTranspose_, uint8_t addrMode_) : startIndex(startIndex_), repeatTimes(repeatTimes_), srcStride(srcStride_), sid(sid_), dstGap(dstGap_), ifTranspose(ifTranspose_), addrMode(addrMode_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::LoadData2DParams& value_) { putCall(message_, "LoadData2DParams", value_.startIndex, value_.repeatTimes, value_.srcStride, value_.sid, value_.dstGap, value_.ifTranspose, value_.addrMode); } }
namespace AscendC {
struct LoadData2dTransposeParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint16_t dstGap = 0;
    uint16_t dstFracGap = 0;
    uint8_t addrMode = 0;
    constexpr LoadData2dTransposeParams() {}
    constexpr LoadData2dTransposeParams(uint16_t startIndex_, uint8_t repeatTimes_, uint16_t srcStride_, uint16_t dstGap_, uint16_t dstFracGap_) : startIndex(startIndex_), repeatTimes(repeatTimes_), srcStride(srcStride_), dstGap(dstGap_), dstFracGap(dstFracGap_) {}
    constexpr LoadData2dTransposeParams(uint16_t startIndex_, uint8_t repeatTimes_, uint16_t srcStride_, uint16_t dstGap_, uint16_t dstFracGap_, uint8_t addrMode_) : startIndex(startIndex_), repeatTimes(repeatTimes_), srcStride(srcStride_), dstGap(dstGap_), dstFracGap(dstFracGap_), addrMode(addrMode_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::LoadData2dTransposeParams& value_) { putCall(message_, "LoadData2dTransposeParams", value_.startIndex, value_.repeatTimes, value_.srcStride, value_.dstGap, value_.dstFracGap, value_.addrMode); } }
namespace AscendC {
struct LoadData3DParamsV2Pro {
    uint16_t channelSize = 0;
    bool enTranspose = false;
    bool enSmallK = false;
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
    uint64_t extConfig = 0;
    uint64_t filterConfig = 1103823438081;
    constexpr LoadData3DParamsV2Pro() {}
    constexpr LoadData3DParamsV2Pro(uint16_t channelSize_, bool enTranspose_, bool enSmallK_, bool filterSizeW_, bool filterSizeH_, bool fMatrixCtrl_, uint64_t extConfig_, uint64_t filterConfig_) : channelSize(channelSize_), enTranspose(enTranspose_), enSmallK(enSmallK_), filterSizeW(filterSizeW_), filterSizeH(filterSizeH_), fMatrixCtrl(fMatrixCtrl_), extConfig(extConfig_), filterConfig(filterConfig_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::LoadData3DParamsV2Pro& value_) { putCall(message_, "LoadData3DParamsV2Pro", value_.channelSize, value_.enTranspose, value_.enSmallK, value_.filterSizeW, value_.filterSizeH, value_.fMatrixCtrl, value_.extConfig, value_.filterConfig); } }
namespace AscendC {
struct LoadDataRepeatParam {
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1;
    uint8_t repeatMode = 0;
    constexpr LoadDataRepeatParam() {}
    constexpr LoadDataRepeatParam(uint16_t repeatStride_, uint8_t repeatTime_, uint8_t repeatMode_) : repeatStride(repeatStride_), repeatTime(repeatTime_), repeatMode(repeatMode_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::LoadDataRepeatParam& value_) { putCall(message_, "LoadDataRepeatParam", value_.repeatStride, value_.repeatTime, value_.repeatMode); } }
namespace AscendC {
struct MeanParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
    constexpr MeanParams() {}
    constexpr MeanParams(uint32_t outter_, uint32_t inner_, uint32_t n_) : outter(outter_), inner(inner_), n(n_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::MeanParams& value_) { putCall(message_, "MeanParams", value_.outter, value_.inner, value_.n); } }
namespace AscendC {
struct MmadParams {
    uint16_t m = 0;
    uint16_t n = 0;
    uint16_t k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false;
    bool cmatrixInitVal = true;
    bool kDirectionAlign = false;
    bool isBias = false;
    int32_t fmOffset = 0;
    bool enSsparse = false;
    bool enWinogradA = false;
    bool enWinogradB = false;
    constexpr MmadParams() {}
    constexpr MmadParams(uint16_t m_, uint16_t n_, uint16_t k_, uint8_t unitFlag_, bool cmatrixSource_, bool cmatrixInitVal_) : m(m_), n(n_), k(k_), unitFlag(unitFlag_), cmatrixSource(cmatrixSource_), cmatrixInitVal(cmatrixInitVal_) {}
    constexpr MmadParams(uint16_t m_, uint16_t n_, uint16_t k_, bool isBias_, int32_t fmOffset_, bool enSsparse_, bool enWinogradA_, bool enWinogradB_) : m(m_), n(n_), k(k_), isBias(isBias_), fmOffset(fmOffset_), enSsparse(enSsparse_), enWinogradA(enWinogradA_), enWinogradB(enWinogradB_) {}
    constexpr MmadParams(uint16_t m_, uint16_t n_, uint16_t k_, uint8_t unitFlag_, bool cmatrixSource_, bool cmatrixInitVal_, bool kDirectionAlign_, bool isBias_, int32_t fmOffset_, bool enSsparse_, bool enWinogradA_, bool enWinogradB_) : m(m_), n(n_), k(k_), unitFlag(unitFlag_), cmatrixSource(cmatrixSource_), cmatrixInitVal(cmatrixInitVal_), kDirectionAlign(kDirectionAlign_), isBias(isBias_), fmOffset(fmOffset_), enSsparse(enSsparse_), enWinogradA(enWinogradA_), enWinogradB(enWinogradB_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::MmadParams& value_) { putCall(message_, "MmadParams", value_.m, value_.n, value_.k, value_.unitFlag, value_.cmatrixSource, value_.cmatrixInitVal, value_.kDirectionAlign, value_.isBias, value_.fmOffset, value_.enSsparse, value_.enWinogradA, value_.enWinogradB); } }
namespace AscendC {
struct Nd2NzParams {
    uint16_t ndNum = 0;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint16_t srcNdMatrixStride = 0;
    uint16_t srcDValue = 0;
    uint16_t dstNzC0Stride = 0;
    uint16_t dstNzNStride = 0;
    uint16_t dstNzMatrixStride = 0;
    constexpr Nd2NzParams() {}
    constexpr Nd2NzParams(uint16_t ndNum_, uint16_t nValue_, uint16_t dValue_, uint16_t srcNdMatrixStride_, uint16_t srcDValue_, uint16_t dstNzC0Stride_, uint16_t dstNzNStride_, uint16_t dstNzMatrixStride_) : ndNum(ndNum_), nValue(nValue_), dValue(dValue_), srcNdMatrixStride(srcNdMatrixStride_), srcDValue(srcDValue_), dstNzC0Stride(dstNzC0Stride_), dstNzNStride(dstNzNStride_), dstNzMatrixStride(dstNzMatrixStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::Nd2NzParams& value_) { putCall(message_, "Nd2NzParams", value_.ndNum, value_.nValue, value_.dValue, value_.srcNdMatrixStride, value_.srcDValue, value_.dstNzC0Stride, value_.dstNzNStride, value_.dstNzMatrixStride); } }
namespace AscendC {
struct Nz2NdParamsFull {
    uint16_t ndNum = 1;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint16_t srcNdMatrixStride = 1;
    uint16_t srcNStride = 0;
    uint16_t dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
    constexpr Nz2NdParamsFull() {}
    constexpr Nz2NdParamsFull(uint16_t ndNum_, uint16_t nValue_, uint16_t dValue_, uint16_t srcNdMatrixStride_, uint16_t srcNStride_, uint16_t dstDStride_, uint16_t dstNdMatrixStride_) : ndNum(ndNum_), nValue(nValue_), dValue(dValue_), srcNdMatrixStride(srcNdMatrixStride_), srcNStride(srcNStride_), dstDStride(dstDStride_), dstNdMatrixStride(dstNdMatrixStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::Nz2NdParamsFull& value_) { putCall(message_, "Nz2NdParamsFull", value_.ndNum, value_.nValue, value_.dValue, value_.srcNdMatrixStride, value_.srcNStride, value_.dstDStride, value_.dstNdMatrixStride); } }
namespace AscendC {
struct SliceInfo {
    uint32_t startIndex = 0;
    uint32_t endIndex = 31;
    uint32_t stride = 0;
    uint32_t burstLen = 32;
    uint32_t shapeValue = 0;
    constexpr SliceInfo() {}
    constexpr SliceInfo(uint32_t startIndex_, uint32_t endIndex_, uint32_t stride_, uint32_t burstLen_) : startIndex(startIndex_), endIndex(endIndex_), stride(stride_), burstLen(burstLen_) {}
    constexpr SliceInfo(uint32_t startIndex_, uint32_t endIndex_, uint32_t stride_, uint32_t burstLen_, uint32_t shapeValue_) : startIndex(startIndex_), endIndex(endIndex_), stride(stride_), burstLen(burstLen_), shapeValue(shapeValue_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::SliceInfo& value_) { putCall(message_, "SliceInfo", value_.startIndex, value_.endIndex, value_.stride, value_.burstLen, value_.shapeValue); } }
namespace AscendC {
struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    constexpr SoftMaxShapeInfo() {}
    constexpr SoftMaxShapeInfo(uint32_t srcM_, uint32_t srcK_) : srcM(srcM_), srcK(srcK_) {}
    constexpr SoftMaxShapeInfo(uint32_t srcM_, uint32_t srcK_, uint32_t oriSrcM_, uint32_t oriSrcK_) : srcM(srcM_), srcK(srcK_), oriSrcM(oriSrcM_), oriSrcK(oriSrcK_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::SoftMaxShapeInfo& value_) { putCall(message_, "SoftMaxShapeInfo", value_.srcM, value_.srcK, value_.oriSrcM, value_.oriSrcK); } }
namespace AscendC {
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    AscendC::SoftmaxMode mode = AscendC::SoftmaxMode::SOFTMAX_NORMAL;
    constexpr SoftmaxConfig() {}
    constexpr SoftmaxConfig(bool isCheckTiling_) : isCheckTiling(isCheckTiling_) {}
    constexpr SoftmaxConfig(bool isCheckTiling_, uint32_t oriSrcM_, uint32_t oriSrcK_) : isCheckTiling(isCheckTiling_), oriSrcM(oriSrcM_), oriSrcK(oriSrcK_) {}
    constexpr SoftmaxConfig(bool isCheckTiling_, uint32_t oriSrcM_, uint32_t oriSrcK_, AscendC::SoftmaxMode mode_) : isCheckTiling(isCheckTiling_), oriSrcM(oriSrcM_), oriSrcK(oriSrcK_), mode(mode_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::SoftmaxConfig& value_) { putCall(message_, "SoftmaxConfig", value_.isCheckTiling, value_.oriSrcM, value_.oriSrcK, value_.mode); } }
namespace AscendC {
struct SumParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
    constexpr SumParams() {}
    constexpr SumParams(uint32_t outter_, uint32_t inner_, uint32_t n_) : outter(outter_), inner(inner_), n(n_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::SumParams& value_) { putCall(message_, "SumParams", value_.outter, value_.inner, value_.n); } }
namespace AscendC {
struct TransDataTo5HDParams {
    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
    constexpr TransDataTo5HDParams() {}
    constexpr TransDataTo5HDParams(bool dstHighHalf_, bool srcHighHalf_, uint8_t repeatTimes_, uint16_t dstRepStride_, uint16_t srcRepStride_) : dstHighHalf(dstHighHalf_), srcHighHalf(srcHighHalf_), repeatTimes(repeatTimes_), dstRepStride(dstRepStride_), srcRepStride(srcRepStride_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::TransDataTo5HDParams& value_) { putCall(message_, "TransDataTo5HDParams", value_.dstHighHalf, value_.srcHighHalf, value_.repeatTimes, value_.dstRepStride, value_.srcRepStride); } }
namespace AscendC {
struct TransposeParamsExt {
    uint16_t nSize = 0;
    uint16_t cSize = 0;
    uint16_t hSize = 0;
    uint16_t wSize = 0;
    AscendC::TransposeType transposeType = AscendC::TransposeType::TRANSPOSE_ND2ND_B16;
    constexpr TransposeParamsExt() {}
    constexpr TransposeParamsExt(uint16_t nSize_, uint16_t cSize_, uint16_t hSize_, uint16_t wSize_, AscendC::TransposeType transposeType_) : nSize(nSize_), cSize(cSize_), hSize(hSize_), wSize(wSize_), transposeType(transposeType_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::TransposeParamsExt& value_) { putCall(message_, "TransposeParamsExt", value_.nSize, value_.cSize, value_.hSize, value_.wSize, value_.transposeType); } }
namespace AscendC {
struct UnaryRepeatParams {
    uint16_t dstBlkStride = 1;
    uint16_t srcBlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t srcRepStride = 8;
    bool halfBlock = false;
    uint32_t blockNumber = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    constexpr UnaryRepeatParams() {}
    constexpr UnaryRepeatParams(uint16_t dstBlkStride_, uint16_t srcBlkStride_, uint8_t dstRepStride_, uint8_t srcRepStride_) : dstBlkStride(dstBlkStride_), srcBlkStride(srcBlkStride_), dstRepStride(dstRepStride_), srcRepStride(srcRepStride_) {}
    constexpr UnaryRepeatParams(uint16_t dstBlkStride_, uint16_t srcBlkStride_, uint8_t dstRepStride_, uint8_t srcRepStride_, bool halfBlock_) : dstBlkStride(dstBlkStride_), srcBlkStride(srcBlkStride_), dstRepStride(dstRepStride_), srcRepStride(srcRepStride_), halfBlock(halfBlock_) {}
};
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const AscendC::UnaryRepeatParams& value_) { putCall(message_, "UnaryRepeatParams", value_.dstBlkStride, value_.srcBlkStride, value_.dstRepStride, value_.srcRepStride, value_.halfBlock); } }
namespace AscendC {
constexpr uint32_t TOTAL_UB_SIZE = 196608;
constexpr uint32_t TOTAL_L1_SIZE = 524160;
constexpr uint32_t TOTAL_L0A_SIZE = 65536;
constexpr uint32_t TOTAL_L0B_SIZE = 65536;
constexpr uint32_t TOTAL_L0C_SIZE = 131072;
constexpr size_t RESERVED_WORKSPACE = 16777216;
}
