// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/generated/config.h"
struct MatmulApiStaticTiling {
    ascend_jit::PlannedField usedCoreNum = -1;
    ascend_jit::PlannedField M = -1;
    ascend_jit::PlannedField N = -1;
    ascend_jit::PlannedField Ka = -1;
    ascend_jit::PlannedField Kb = -1;
    int32_t singleCoreM = -1;
    int32_t singleCoreN = -1;
    int32_t singleCoreK = -1;
    int32_t baseM = -1;
    int32_t baseN = -1;
    int32_t baseK = -1;
    ascend_jit::PlannedField depthA1 = -1;
    ascend_jit::PlannedField depthB1 = -1;
    ascend_jit::PlannedField stepM = -1;
    ascend_jit::PlannedField stepN = -1;
    int32_t isBias = -1;
    ascend_jit::PlannedField transLength = -1;
    ascend_jit::PlannedField iterateOrder = -1;
    ascend_jit::PlannedField shareMode = -1;
    ascend_jit::PlannedField shareL1Size = -1;
    ascend_jit::PlannedField shareL0CSize = -1;
    ascend_jit::PlannedField shareUbSize = -1;
    ascend_jit::PlannedField batchM = -1;
    ascend_jit::PlannedField batchN = -1;
    ascend_jit::PlannedField singleBatchM = -1;
    ascend_jit::PlannedField singleBatchN = -1;
    ascend_jit::PlannedField stepKa = -1;
    ascend_jit::PlannedField stepKb = -1;
    ascend_jit::PlannedField depthAL1CacheUB = -1;
    ascend_jit::PlannedField depthBL1CacheUB = -1;
    ascend_jit::PlannedField dbL0A = -1;
    ascend_jit::PlannedField dbL0B = -1;
    ascend_jit::PlannedField dbL0C = -1;
    ascend_jit::PlannedField ALayoutInfoB = -1;
    ascend_jit::PlannedField ALayoutInfoS = -1;
    ascend_jit::PlannedField ALayoutInfoN = -1;
    ascend_jit::PlannedField ALayoutInfoG = -1;
    ascend_jit::PlannedField ALayoutInfoD = -1;
    ascend_jit::PlannedField BLayoutInfoB = -1;
    ascend_jit::PlannedField BLayoutInfoS = -1;
    ascend_jit::PlannedField BLayoutInfoN = -1;
    ascend_jit::PlannedField BLayoutInfoG = -1;
    ascend_jit::PlannedField BLayoutInfoD = -1;
    ascend_jit::PlannedField CLayoutInfoB = -1;
    ascend_jit::PlannedField CLayoutInfoS1 = -1;
    ascend_jit::PlannedField CLayoutInfoN = -1;
    ascend_jit::PlannedField CLayoutInfoG = -1;
    ascend_jit::PlannedField CLayoutInfoS2 = -1;
    ascend_jit::PlannedField BatchNum = -1;
    ascend_jit::PlannedField mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
    ascend_jit::TilingRequest ascendJitRequest{};
};
namespace ascend_jit {
constexpr MatmulApiStaticTiling plannedFor(const TilingRequest& request_) {
    MatmulApiStaticTiling tiling_;
    tiling_.usedCoreNum = PlannedField(request_, "usedCoreNum");
    tiling_.M = PlannedField(request_, "M");
    tiling_.N = PlannedField(request_, "N");
    tiling_.Ka = PlannedField(request_, "Ka");
    tiling_.Kb = PlannedField(request_, "Kb");
    tiling_.depthA1 = PlannedField(request_, "depthA1");
    tiling_.depthB1 = PlannedField(request_, "depthB1");
    tiling_.stepM = PlannedField(request_, "stepM");
    tiling_.stepN = PlannedField(request_, "stepN");
    tiling_.transLength = PlannedField(request_, "transLength");
    tiling_.iterateOrder = PlannedField(request_, "iterateOrder");
    tiling_.shareMode = PlannedField(request_, "shareMode");
    tiling_.shareL1Size = PlannedField(request_, "shareL1Size");
    tiling_.shareL0CSize = PlannedField(request_, "shareL0CSize");
    tiling_.shareUbSize = PlannedField(request_, "shareUbSize");
    tiling_.batchM = PlannedField(request_, "batchM");
    tiling_.batchN = PlannedField(request_, "batchN");
    tiling_.singleBatchM = PlannedField(request_, "singleBatchM");
    tiling_.singleBatchN = PlannedField(request_, "singleBatchN");
    tiling_.stepKa = PlannedField(request_, "stepKa");
    tiling_.stepKb = PlannedField(request_, "stepKb");
    tiling_.depthAL1CacheUB = PlannedField(request_, "depthAL1CacheUB");
    tiling_.depthBL1CacheUB = PlannedField(request_, "depthBL1CacheUB");
    tiling_.dbL0A = PlannedField(request_, "dbL0A");
    tiling_.dbL0B = PlannedField(request_, "dbL0B");
    tiling_.dbL0C = PlannedField(request_, "dbL0C");
    tiling_.ALayoutInfoB = PlannedField(request_, "ALayoutInfoB");
    tiling_.ALayoutInfoS = PlannedField(request_, "ALayoutInfoS");
    tiling_.ALayoutInfoN = PlannedField(request_, "ALayoutInfoN");
    tiling_.ALayoutInfoG = PlannedField(request_, "ALayoutInfoG");
    tiling_.ALayoutInfoD = PlannedField(request_, "ALayoutInfoD");
    tiling_.BLayoutInfoB = PlannedField(request_, "BLayoutInfoB");
    tiling_.BLayoutInfoS = PlannedField(request_, "BLayoutInfoS");
    tiling_.BLayoutInfoN = PlannedField(request_, "BLayoutInfoN");
    tiling_.BLayoutInfoG = PlannedField(request_, "BLayoutInfoG");
    tiling_.BLayoutInfoD = PlannedField(request_, "BLayoutInfoD");
    tiling_.CLayoutInfoB = PlannedField(request_, "CLayoutInfoB");
    tiling_.CLayoutInfoS1 = PlannedField(request_, "CLayoutInfoS1");
    tiling_.CLayoutInfoN = PlannedField(request_, "CLayoutInfoN");
    tiling_.CLayoutInfoG = PlannedField(request_, "CLayoutInfoG");
    tiling_.CLayoutInfoS2 = PlannedField(request_, "CLayoutInfoS2");
    tiling_.BatchNum = PlannedField(request_, "BatchNum");
    tiling_.mxTypePara = PlannedField(request_, "mxTypePara");
    tiling_.cfg = request_.config;
    tiling_.ascendJitRequest = request_;
    return tiling_;
}
inline auto fieldsOf(const MatmulApiStaticTiling& tiling_) {
    return computed([&tiling_](Message& message_) {
        putCall(message_, "tuple_of", tiling_.usedCoreNum.sentAs("usedCoreNum"), tiling_.M.sentAs("M"), tiling_.N.sentAs("N"), tiling_.Ka.sentAs("Ka"), tiling_.Kb.sentAs("Kb"), tiling_.singleCoreM, tiling_.singleCoreN, tiling_.singleCoreK, tiling_.baseM, tiling_.baseN, tiling_.baseK, tiling_.depthA1.sentAs("depthA1"), tiling_.depthB1.sentAs("depthB1"), tiling_.stepM.sentAs("stepM"), tiling_.stepN.sentAs("stepN"), tiling_.isBias, tiling_.transLength.sentAs("transLength"), tiling_.iterateOrder.sentAs("iterateOrder"), tiling_.shareMode.sentAs("shareMode"), tiling_.shareL1Size.sentAs("shareL1Size"), tiling_.shareL0CSize.sentAs("shareL0CSize"), tiling_.shareUbSize.sentAs("shareUbSize"), tiling_.batchM.sentAs("batchM"), tiling_.batchN.sentAs("batchN"), tiling_.singleBatchM.sentAs("singleBatchM"), tiling_.singleBatchN.sentAs("singleBatchN"), tiling_.stepKa.sentAs("stepKa"), tiling_.stepKb.sentAs("stepKb"), tiling_.depthAL1CacheUB.sentAs("depthAL1CacheUB"), tiling_.depthBL1CacheUB.sentAs("depthBL1CacheUB"), tiling_.dbL0A.sentAs("dbL0A"), tiling_.dbL0B.sentAs("dbL0B"), tiling_.dbL0C.sentAs("dbL0C"), tiling_.ALayoutInfoB.sentAs("ALayoutInfoB"), tiling_.ALayoutInfoS.sentAs("ALayoutInfoS"), tiling_.ALayoutInfoN.sentAs("ALayoutInfoN"), tiling_.ALayoutInfoG.sentAs("ALayoutInfoG"), tiling_.ALayoutInfoD.sentAs("ALayoutInfoD"), tiling_.BLayoutInfoB.sentAs("BLayoutInfoB"), tiling_.BLayoutInfoS.sentAs("BLayoutInfoS"), tiling_.BLayoutInfoN.sentAs("BLayoutInfoN"), tiling_.BLayoutInfoG.sentAs("BLayoutInfoG"), tiling_.BLayoutInfoD.sentAs("BLayoutInfoD"), tiling_.CLayoutInfoB.sentAs("CLayoutInfoB"), tiling_.CLayoutInfoS1.sentAs("CLayoutInfoS1"), tiling_.CLayoutInfoN.sentAs("CLayoutInfoN"), tiling_.CLayoutInfoG.sentAs("CLayoutInfoG"), tiling_.CLayoutInfoS2.sentAs("CLayoutInfoS2"), tiling_.BatchNum.sentAs("BatchNum"), tiling_.mxTypePara.sentAs("mxTypePara"));
    });
}
}
