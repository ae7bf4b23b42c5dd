// An operator whose kernel plays the scene that an attribute names. `setting` alters its tiling.
#include <cstring>

#include "../op_kernel/collectives_tiling.h"
#include "adv_api/hccl/hccl_common.h"
#include "hccl/hcom.h"
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

using AscendC::Mc2CcTilingConfig;
using Kind = AscendC::HcclCMDType;

static_assert(sizeof(Mc2InitTiling) == 64 && sizeof(Mc2CcTiling) == 280, "");
static_assert(sizeof(optiling::Mc2ServerCfg) == 16 && sizeof(Mc2ServerCfg) == 16, "");
static_assert(sizeof(optiling::Mc2HcommCfg) == 280 && sizeof(Mc2HcommCfg) == 280, "");

static bool fill(Mc2CcTilingConfig& config, Kind kind, Mc2CcTiling& tiling)
{
    return config.SetOpType(static_cast<uint32_t>(kind)) == 0 && config.GetTiling(tiling) == 0;
}

static ge::graphStatus tile(gert::TilingContext* context)
{
    const char* group = context->GetAttrs()->GetAttrPointer<char>(0);
    const std::string setting = context->GetAttrs()->GetAttrPointer<char>(2);
    auto& tiling = *context->GetTilingData<CollectivesTiling>();
    tiling = {};
    std::strcpy(tiling.scene, context->GetAttrs()->GetAttrPointer<char>(1));
    context->SetBlockDim(*context->GetAttrs()->GetAttrPointer<int64_t>(3));
    context->GetWorkspaceSizes(1)[0] = 17 << 20;
    context->SetTilingKey(setting == "key" ? 2 : 1);
    if (setting.substr(0, 7) == "message") {
        auto& old = reinterpret_cast<OldTiling&>(tiling);
        old.preparePosition = old.commAlg = 1;
        old.hasCommOut = setting != "message without own block";
        old.useBufferType = setting == "message from window" ? 2 : 1;
        return ge::GRAPH_SUCCESS;
    }
    if (setting == "version 2") {
        reinterpret_cast<OldTiling&>(tiling).preparePosition = 2;
        return ge::GRAPH_SUCCESS;
    }
    uint32_t ranks = 0, again = 0;
    HcomGetRankSize(setting == "asks another group" ? "ep" : group, &ranks);  // asks
    if (HcomGetRankSizeEx(group, &again, 0) != HCCL_SUCCESS || again != ranks ||
        (setting == "three ranks" && ranks != 3)) {
        return ge::GRAPH_FAILED;
    }

    const Mc2CcTilingConfig first("other", 6, "", setting == "bad reduceType" ? 9 : 0);
    Mc2CcTilingConfig config = first;
    bool isFine = config.SetAlgConfig("AllGather=level0:fullmesh") == 0 &&
                  config.SetSkipLocalRankCopy(7) == 1 && config.SetStepSize(0) == 0 &&
                  config.SetCommEngine(2) == 0 && config.SetCommBlockNum(1) == 0 &&
                  config.SetQueueNum(0) == 0 && config.GetTiling(tiling.gather) == 1;
    if (setting != "another group") {
        config.SetGroupName(group);
    }
    if (setting == "silent") {
        config.SetDebugMode(1);
    }
    if (setting == "reduce type") {
        config.SetReduceType(0);  // reduce type
    }
    isFine &= config.GetTiling(tiling.init) == 0;
    config.SetSkipLocalRankCopy(setting == "without own block");
    fill(config, Kind::HCCL_CMD_ALLGATHER, tiling.gather);
    config.SetSkipLocalRankCopy(0);
    fill(config, Kind::HCCL_CMD_REDUCE_SCATTER, tiling.scatter);
    fill(config, Kind::HCCL_CMD_ALLTOALL, tiling.exchange);
    fill(config, Kind::HCCL_CMD_ALLTOALLV, tiling.uneven);
    config.SetSkipBufferWindowCopy(setting == "from window" ? 2 : 0);
    fill(config, Kind::HCCL_CMD_ALLREDUCE, tiling.reduce);
    return isFine ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

namespace ops {
class Collectives : public OpDef {
public:
    explicit Collectives(const char* name) : OpDef(name)
    {
        Input("send").DataType({ge::DT_FLOAT, ge::DT_INT32}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("recv").DataType({ge::DT_FLOAT, ge::DT_INT32}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("group").String();
        Attr("scene").String();
        Attr("setting").AttrType(OPTIONAL).String("");
        Attr("blocks").AttrType(OPTIONAL).Int(1);
        AICore().SetTiling(tile);
        AICore().AddConfig("ascend910b");
        AICore().AddConfig("ascend910_93");
        MC2().HcclGroup("group");
    }
};
OP_ADD(Collectives);
}  // namespace ops
