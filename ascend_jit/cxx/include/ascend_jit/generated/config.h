// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/bridge.h"
enum class CubeFormat : int32_t { ND = 0, ROW_MAJOR = 0, NZ = 1, ZN = 2, ZZ = 3, NN = 4, ND_ALIGN = 5, SCALAR = 6, VECTOR = 7, COLUMN_MAJOR = 8 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::CubeFormat value_) { putCall(message_, "CubeFormat", static_cast<int32_t>(value_)); } }
enum class LayoutMode : int32_t { NONE = 0, BSNGD = 1, SBNGD = 2, BNGS1S2 = 3, NORMAL = 4 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::LayoutMode value_) { putCall(message_, "LayoutMode", static_cast<int32_t>(value_)); } }
enum class BatchMode : int32_t { NONE = 0, BATCH_LESS_THAN_L1 = 1, BATCH_LARGE_THAN_L1 = 2, SINGLE_LARGE_THAN_L1 = 3 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::BatchMode value_) { putCall(message_, "BatchMode", static_cast<int32_t>(value_)); } }
enum BatchOutMode : int32_t { SINGLE_BATCH = 0, MULTI_BATCH = 1, DYNAMIC = 2 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::BatchOutMode value_) { putCall(message_, "BatchOutMode", static_cast<int32_t>(value_)); } }
enum class IterateOrder : int32_t { ORDER_M = 0, ORDER_N = 1, UNDEF = 2 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::IterateOrder value_) { putCall(message_, "IterateOrder", static_cast<int32_t>(value_)); } }
enum class ScheduleType : int32_t { INNER_PRODUCT = 0, OUTER_PRODUCT = 1, N_BUFFER_33 = 2 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::ScheduleType value_) { putCall(message_, "ScheduleType", static_cast<int32_t>(value_)); } }
enum IterateMode : int32_t { ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8, ITERATE_MODE_DEFAULT = 255 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::IterateMode value_) { put(message_, static_cast<int32_t>(value_)); } }
enum class MatmulConfigMode : int32_t { CONFIG_NORM = 0, CONFIG_MDL = 1, CONFIG_SPECIALMDL = 2, CONFIG_IBSHARE = 3 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::MatmulConfigMode value_) { putCall(message_, "MatmulConfigMode", static_cast<int32_t>(value_)); } }
struct MatmulConfig {
    bool doNorm = false;
    bool doBasicBlock = false;
    bool doMultiDataLoad = false;
    uint32_t basicM = 0;
    uint32_t basicN = 0;
    uint32_t basicK = 0;
    bool intrinsicsCheck = false;
    bool isNBatch = false;
    bool enVecND2NZ = false;
    bool doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0;
    uint32_t singleCoreM = 0;
    uint32_t singleCoreN = 0;
    uint32_t singleCoreK = 0;
    uint32_t stepM = 0;
    uint32_t stepN = 0;
    uint32_t baseMN = 0;
    uint32_t singleCoreMN = 0;
    bool enUnitFlag = true;
    bool isPerTensor = false;
    bool hasAntiQuantOffset = false;
    bool doIBShareNorm = false;
    bool doSpecialMDL = false;
    bool enableInit = true;
    ::BatchMode batchMode = ::BatchMode::NONE;
    bool enableEnd = true;
    bool enableGetTensorC = true;
    bool enableSetOrgShape = true;
    bool enableSetBias = true;
    bool enableSetTail = true;
    bool enableQuantVector = true;
    bool enableSetDefineData = true;
    uint8_t iterateMode = ::IterateMode::ITERATE_MODE_DEFAULT;
    bool enableReuse = true;
    bool enableUBReuse = false;
    bool enableL1CacheUB = false;
    bool intraBlockPartSum = false;
    ::IterateOrder iterateOrder = ::IterateOrder::UNDEF;
    ::ScheduleType scheduleType = ::ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false;
    bool isBiasBatch = true;
    bool enableStaticPadZeros = false;
    bool isPartialOutput = false;
    bool enableMixDualMaster = false;
    bool isA2B2Shared = false;
    bool isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false;
    bool isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 65536;
    ::BatchOutMode bmmOutMode = ::BatchOutMode::SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false;
    bool enableRelu = false;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulConfig& value_) { putCall(message_, "MatmulConfig doNorm doMultiDataLoad doSpecialMDL doIBShareNorm doBasicBlock doSpecialBasicBlock basicM basicN basicK singleCoreM singleCoreN singleCoreK stepM stepN baseMN singleCoreMN iterateOrder scheduleType isPartialOutput isEnableChannelSplit enableKdimReorderLoad intrinsicsCheck enUnitFlag doMTE2Preload enableDoubleCache isA2B2Shared enableMixDualMaster enableStaticPadZeros enableReuse enableInit enableEnd enableGetTensorC enableSetOrgShape enableSetBias enableSetTail enableQuantVector enableSetDefineData iterateMode isNBatch batchMode isBiasBatch bmmOutMode enableUBReuse enVecND2NZ enableL1CacheUB isPerTensor hasAntiQuantOffset intraBlockPartSum isCO1Shared sharedCO1BufferSize enableL1BankConflictOptimise enableRelu", value_.doNorm, value_.doMultiDataLoad, value_.doSpecialMDL, value_.doIBShareNorm, value_.doBasicBlock, value_.doSpecialBasicBlock, value_.basicM, value_.basicN, value_.basicK, value_.singleCoreM, value_.singleCoreN, value_.singleCoreK, value_.stepM, value_.stepN, value_.baseMN, value_.singleCoreMN, value_.iterateOrder, value_.scheduleType, value_.isPartialOutput, value_.isEnableChannelSplit, value_.enableKdimReorderLoad, value_.intrinsicsCheck, value_.enUnitFlag, value_.doMTE2Preload, value_.enableDoubleCache, value_.isA2B2Shared, value_.enableMixDualMaster, value_.enableStaticPadZeros, value_.enableReuse, value_.enableInit, value_.enableEnd, value_.enableGetTensorC, value_.enableSetOrgShape, value_.enableSetBias, value_.enableSetTail, value_.enableQuantVector, value_.enableSetDefineData, value_.iterateMode, value_.isNBatch, value_.batchMode, value_.isBiasBatch, value_.bmmOutMode, value_.enableUBReuse, value_.enVecND2NZ, value_.enableL1CacheUB, value_.isPerTensor, value_.hasAntiQuantOffset, value_.intraBlockPartSum, value_.isCO1Shared, value_.sharedCO1BufferSize, value_.enableL1BankConflictOptimise, value_.enableRelu); } }
struct MatmulShapeParams {
    uint32_t singleCoreM = 0;
    uint32_t singleCoreN = 0;
    uint32_t singleCoreK = 0;
    uint32_t basicM = 0;
    uint32_t basicN = 0;
    uint32_t basicK = 0;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulShapeParams& value_) { putCall(message_, "MatmulShapeParams", value_.singleCoreM, value_.singleCoreN, value_.singleCoreK, value_.basicM, value_.basicN, value_.basicK); } }
struct MatmulQuantParams {
    bool isPerTensor = false;
    bool hasAntiQuantOffset = false;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulQuantParams& value_) { putCall(message_, "MatmulQuantParams", value_.isPerTensor, value_.hasAntiQuantOffset); } }
struct MatmulBatchParams {
    bool isNBatch = false;
    ::BatchMode batchMode = ::BatchMode::NONE;
    bool isBiasBatch = true;
    ::BatchOutMode bmmOutMode = ::BatchOutMode::SINGLE_BATCH;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulBatchParams& value_) { putCall(message_, "MatmulBatchParams", value_.isNBatch, value_.batchMode, value_.isBiasBatch, value_.bmmOutMode); } }
struct MatmulBiasParams {
    bool enableSetBias = true;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulBiasParams& value_) { putCall(message_, "MatmulBiasParams", value_.enableSetBias); } }
struct MatmulFuncParams {
    bool intrinsicsCheck = false;
    bool enVecND2NZ = false;
    bool enableDoubleCache = false;
    bool enableL1CacheUB = false;
    uint32_t doMTE2Preload = 0;
    ::IterateOrder iterateOrder = ::IterateOrder::ORDER_M;
    ::ScheduleType scheduleType = ::ScheduleType::INNER_PRODUCT;
    bool enableReuse = true;
    bool enableUBReuse = false;
    bool isPartialOutput = false;
    bool isA2B2Shared = false;
    bool isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false;
    bool enableL1BankConflictOptimise = false;
    bool enableRelu = false;
};
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, const ::MatmulFuncParams& value_) { putCall(message_, "MatmulFuncParams enableL1BankConflictOptimise enableRelu", value_.intrinsicsCheck, value_.enVecND2NZ, value_.enableDoubleCache, value_.enableL1CacheUB, value_.doMTE2Preload, value_.iterateOrder, value_.scheduleType, value_.enableReuse, value_.enableUBReuse, value_.isPartialOutput, value_.isA2B2Shared, value_.isEnableChannelSplit, value_.enableKdimReorderLoad, value_.enableL1BankConflictOptimise, value_.enableRelu); } }
constexpr MatmulConfig GetBasicConfig(uint32_t basicM_, uint32_t basicN_, uint32_t basicK_, bool intrinsicsLimit_ = false, bool batchLoop_ = false, ::BatchMode bmmMode_ = ::BatchMode::BATCH_LESS_THAN_L1) { return {false, true, false, basicM_, basicN_, basicK_, intrinsicsLimit_, batchLoop_, false, false, 0, 0, 0, 0, 0, 0, 0, 0, false, false, false, false, false, true, bmmMode_, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}; }
constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit_ = false, bool batchLoop_ = false, bool isVecND2NZ_ = false, ::BatchMode bmmMode_ = ::BatchMode::BATCH_LESS_THAN_L1, bool isDoubleCache_ = false, bool enUnitFlag_ = true) { return {false, false, false, 0, 0, 0, intrinsicsLimit_, batchLoop_, isVecND2NZ_, false, 0, 0, 0, 0, 0, 0, 0, 0, enUnitFlag_, false, false, true, false, true, bmmMode_, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, isDoubleCache_, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}; }
constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit_ = false, bool batchLoop_ = false, uint32_t doMTE2Preload_ = 0, bool isVecND2NZ_ = false, bool isPerTensor_ = false, bool hasAntiQuantOffset_ = false, bool enUnitFlag_ = false, bool isMsgReuse_ = true, bool enableUBReuse_ = true, bool enableL1CacheUB_ = false, bool enableMixDualMaster_ = false, bool enableKdimReorderLoad_ = false, bool enableL1BankConflictOptimise_ = false) { return {false, false, true, 0, 0, 0, intrinsicsLimit_, batchLoop_, isVecND2NZ_, false, doMTE2Preload_, 0, 0, 0, 0, 0, 0, 0, enUnitFlag_, isPerTensor_, hasAntiQuantOffset_, false, false, true, ::BatchMode::NONE, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, isMsgReuse_, enableUBReuse_, enableL1CacheUB_, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, enableMixDualMaster_, false, false, enableKdimReorderLoad_, false, 65536, ::BatchOutMode::SINGLE_BATCH, enableL1BankConflictOptimise_, false}; }
constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit_ = false, bool batchLoop_ = false, bool isVecND2NZ_ = false, ::BatchMode bmmMode_ = ::BatchMode::BATCH_LESS_THAN_L1, bool isMsgReuse_ = true, ::IterateOrder iterateOrder_ = ::IterateOrder::UNDEF, ::ScheduleType scheduleType_ = ::ScheduleType::INNER_PRODUCT, bool enUnitFlag_ = true, bool enableMixDualMaster_ = false, ::BatchOutMode bmmOutMode_ = ::BatchOutMode::SINGLE_BATCH) { return {true, false, false, 0, 0, 0, intrinsicsLimit_, batchLoop_, isVecND2NZ_, false, 0, 0, 0, 0, 0, 0, 0, 0, enUnitFlag_, false, false, false, false, true, bmmMode_, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, isMsgReuse_, true, false, false, iterateOrder_, scheduleType_, false, true, false, false, enableMixDualMaster_, false, false, false, false, 65536, bmmOutMode_, false, false}; }
constexpr MatmulConfig GetSpecialBasicConfig(uint32_t basicM_, uint32_t basicN_, uint32_t basicK_, uint32_t singleCoreM_, uint32_t singleCoreN_, uint32_t singleCoreK_, uint32_t stepM_, uint32_t stepN_, bool intrinsicsLimit_ = false, bool batchLoop_ = false, ::BatchMode bmmMode_ = ::BatchMode::BATCH_LESS_THAN_L1) { return {false, false, false, basicM_, basicN_, basicK_, intrinsicsLimit_, batchLoop_, false, true, 0, singleCoreM_, singleCoreN_, singleCoreK_, stepM_, stepN_, basicM_ * basicN_, singleCoreM_ * singleCoreN_, false, false, false, false, false, true, bmmMode_, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}; }
constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit_ = false, bool batchLoop_ = false, uint32_t doMTE2Preload_ = 0, bool isVecND2NZ_ = false, bool isPerTensor_ = false, bool hasAntiQuantOffset_ = false) { return {false, false, false, 0, 0, 0, intrinsicsLimit_, batchLoop_, isVecND2NZ_, false, doMTE2Preload_, 0, 0, 0, 0, 0, 0, 0, false, isPerTensor_, hasAntiQuantOffset_, false, true, true, ::BatchMode::NONE, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}; }
inline constexpr MatmulConfig CFG_IBSHARE_NORM = {false, false, false, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, true, false, false, true, false, true, ::BatchMode::BATCH_LESS_THAN_L1, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false};
inline constexpr MatmulConfig CFG_MDL = {false, false, true, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, false, false, false, false, false, true, ::BatchMode::NONE, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false};
inline constexpr MatmulConfig CFG_NORM = {true, false, false, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, true, false, false, false, false, true, ::BatchMode::BATCH_LESS_THAN_L1, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false};
inline constexpr MatmulConfig MM_CFG_BB = {false, true, false, 128, 128, 128, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, false, false, false, false, false, true, ::BatchMode::BATCH_LESS_THAN_L1, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false};
namespace ascend_jit {
constexpr MatmulConfig presetOf(MatmulConfigMode mode_) {
    const MatmulConfig presets_[] = {{true, false, false, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, true, false, false, false, false, true, ::BatchMode::BATCH_LESS_THAN_L1, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}, {false, false, true, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, false, false, false, false, false, true, ::BatchMode::NONE, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}, {false, false, false, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, false, false, false, false, true, true, ::BatchMode::NONE, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}, {false, false, false, 0, 0, 0, false, false, false, false, 0, 0, 0, 0, 0, 0, 0, 0, true, false, false, true, false, true, ::BatchMode::BATCH_LESS_THAN_L1, true, true, true, true, true, true, true, ::IterateMode::ITERATE_MODE_DEFAULT, true, true, false, false, ::IterateOrder::UNDEF, ::ScheduleType::INNER_PRODUCT, false, true, false, false, false, false, false, false, false, 65536, ::BatchOutMode::SINGLE_BATCH, false, false}};
    return presets_[static_cast<int>(mode_)];
}
constexpr void layOver(MatmulConfig& config_, const MatmulShapeParams& params_) { config_.singleCoreM = params_.singleCoreM; config_.singleCoreN = params_.singleCoreN; config_.singleCoreK = params_.singleCoreK; config_.basicM = params_.basicM; config_.basicN = params_.basicN; config_.basicK = params_.basicK; }
constexpr void layOver(MatmulConfig& config_, const MatmulQuantParams& params_) { config_.isPerTensor = params_.isPerTensor; config_.hasAntiQuantOffset = params_.hasAntiQuantOffset; }
constexpr void layOver(MatmulConfig& config_, const MatmulBatchParams& params_) { config_.isNBatch = params_.isNBatch; config_.batchMode = params_.batchMode; config_.isBiasBatch = params_.isBiasBatch; config_.bmmOutMode = params_.bmmOutMode; }
constexpr void layOver(MatmulConfig& config_, const MatmulBiasParams& params_) { config_.enableSetBias = params_.enableSetBias; }
constexpr void layOver(MatmulConfig& config_, const MatmulFuncParams& params_) { config_.intrinsicsCheck = params_.intrinsicsCheck; config_.enVecND2NZ = params_.enVecND2NZ; config_.enableDoubleCache = params_.enableDoubleCache; config_.enableL1CacheUB = params_.enableL1CacheUB; config_.doMTE2Preload = params_.doMTE2Preload; config_.iterateOrder = params_.iterateOrder; config_.scheduleType = params_.scheduleType; config_.enableReuse = params_.enableReuse; config_.enableUBReuse = params_.enableUBReuse; config_.isPartialOutput = params_.isPartialOutput; config_.isA2B2Shared = params_.isA2B2Shared; config_.isEnableChannelSplit = params_.isEnableChannelSplit; config_.enableKdimReorderLoad = params_.enableKdimReorderLoad; config_.enableL1BankConflictOptimise = params_.enableL1BankConflictOptimise; config_.enableRelu = params_.enableRelu; }
}
