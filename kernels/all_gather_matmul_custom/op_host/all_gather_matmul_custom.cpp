// AllGatherMatmulCustom's prototype, its tiling function and its inference functions.
#include <algorithm>
#include <cstdio>

#include "../op_kernel/all_gather_matmul_custom_tiling.h"
#include "hccl/hcom.h"
#include "register/op_def_registry.h"
#include "tiling/hccl/hccl_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/tiling_api.h"

namespace {

using Tiling = AllGatherMatmulCustomTilingData;

enum InputIndex : size_t { X1, X2, BIAS };
enum OutputIndex : size_t { Y, GATHER_OUT };
enum AttrIndex : size_t {
    GROUP,
    IS_TRANS_A,
    IS_TRANS_B,
    GATHER_INDEX,
    COMM_TURN,
    RANK_SIZE,
    IS_GATHER_OUT
};

constexpr int64_t TILE_ROWS = 448, MAX_TILES = 16;  // when commTurn leaves the choice to us
constexpr int64_t MAX_TURNS = 255;                  // `repeat` is a uint8
constexpr int64_t DEFAULT_RANK_SIZE = 8;
constexpr int64_t ELEMENT_BYTES = 2;
constexpr uint32_t ALL_GATHER = 6;  // HcclCMDType::HCCL_CMD_ALLGATHER

ge::graphStatus Refuse(const char* reason)
{
    std::fprintf(stderr, "AllGatherMatmulCustom: %s\n", reason);
    return ge::GRAPH_FAILED;
}

// Fills in the extents and the flags. Returns what is wrong with the call, or else null.
const char* Describe(Tiling& t, const gert::RuntimeAttrs& attrs, const gert::Shape& x1,
                     const gert::Shape& x2, bool x2IsView)
{
    const int64_t gatherIndex = *attrs.GetAttrPointer<int64_t>(GATHER_INDEX);
    if (gatherIndex != 0 && gatherIndex != 1) {
        return "gatherIndex must be 0 to gather x1, or 1 to gather x2.";
    }
    if (x1.GetDimNum() != 2 || x2.GetDimNum() != 2) {
        return "x1 and x2 must be matrices.";
    }
    t.isTransA = *attrs.GetAttrPointer<bool>(IS_TRANS_A);
    t.isTransB = *attrs.GetAttrPointer<bool>(IS_TRANS_B) || x2IsView;
    t.isGatherOut = *attrs.GetAttrPointer<bool>(IS_GATHER_OUT);
    t.gathersX2 = gatherIndex == 1;
    t.m = x1.GetDim(t.isTransA ? 1 : 0);
    t.k = x1.GetDim(t.isTransA ? 0 : 1);
    t.n = x2.GetDim(t.isTransB ? 0 : 1);
    if (t.k == 0 || t.k != x2.GetDim(t.isTransB ? 1 : 0)) {
        return "x1 and x2 must have the same K, above 0. Check isTransA and isTransB.";
    }
    t.rows = (t.gathersX2 ? x2 : x1).GetDim(0);
    t.width = (t.gathersX2 ? x2 : x1).GetDim(1);
    t.rowsAreK = t.gathersX2 ? !t.isTransB : t.isTransA;
    return nullptr;
}

gert::Shape ShapeOfY(const Tiling& t, int64_t ranks)
{
    return t.gathersX2 ? gert::Shape({t.m, ranks * t.n}) : gert::Shape({ranks * t.m, t.n});
}

gert::Shape ShapeOfGatherOut(const Tiling& t, int64_t ranks)
{
    return t.isGatherOut ? gert::Shape({ranks * t.rows, t.width}) : gert::Shape({0});
}

// Returns what is wrong with the call, or else null.
const char* ReadCall(gert::TilingContext& context, Tiling& t, int64_t ranks)
{
    const gert::RuntimeAttrs& attrs = *context.GetAttrs();
    const int64_t turns = *attrs.GetAttrPointer<int64_t>(COMM_TURN);
    const int64_t rankSize = *attrs.GetAttrPointer<int64_t>(RANK_SIZE);
    if (turns < 0 || turns > MAX_TURNS) {
        return "commTurn must be 1 to 255 slices, or 0 to leave the choice.";
    }
    // The default cannot be told from an 8 that was passed.
    if (rankSize != 0 && rankSize != DEFAULT_RANK_SIZE && rankSize != ranks) {
        return "rank_size must be the communicator's size, or 0.";
    }
    if (const char* fault =
            Describe(t, attrs, context.GetInputShape(X1)->GetStorageShape(),
                     context.GetInputShape(X2)->GetStorageShape(), context.InputIsView(X2))) {
        return fault;
    }
    const gert::Shape y = ShapeOfY(t, ranks);
    if (context.GetOutputShape(Y)->GetStorageShape() != y ||
        context.GetOutputShape(GATHER_OUT)->GetStorageShape() != ShapeOfGatherOut(t, ranks)) {
        return "y and gather_out must have room for exactly every rank's block.";
    }
    const gert::StorageShape* bias = context.GetOptionalInputShape(BIAS);
    if (bias != nullptr && bias->GetStorageShape() != gert::Shape({y.GetDim(1)})) {
        return "bias must have one value for each column of y.";
    }
    t.hasBias = bias != nullptr;
    const bool isBf16 = context.GetInputDesc(X1)->GetDataType() == ge::DT_BF16;
    t.biasBytes = t.hasBias && isBf16 ? y.GetDim(1) * sizeof(float) : 0;
    return nullptr;
}

// Equal tiles, and a tail for the rest.
void CutRows(Tiling& t, int64_t turns)
{
    if (t.rows * t.width == 0) {
        return;
    }
    if (turns > 0) {
        t.tileRows = std::max<int64_t>(t.rows / turns, 1);
        t.tileNum = std::min(turns, t.rows) - (t.rows > t.tileRows * turns ? 1 : 0);
    } else {
        t.tileRows = std::min(std::max(TILE_ROWS, (t.rows + MAX_TILES - 1) / MAX_TILES), t.rows);
        t.tileNum = t.rows / t.tileRows;
    }
    t.tailRows = t.rows - t.tileNum * t.tileRows;
}

// For the product that `rows` stored rows of the gathered operand take part in.
bool TileProduct(gert::TilingContext& context, const Tiling& t, int64_t rows, int64_t cores,
                 TCubeTiling& cube)
{
    namespace mt = matmul_tiling;
    if (rows == 0 || t.m == 0 || t.n == 0) {
        return true;
    }
    const bool isBf16 = context.GetInputDesc(X1)->GetDataType() == ge::DT_BF16;
    const auto type = isBf16 ? mt::DataType::DT_BF16 : mt::DataType::DT_FLOAT16;
    const platform_ascendc::PlatformAscendC platform(context.GetPlatformInfo());
    mt::MultiCoreMatmulTiling tiler(platform);
    tiler.SetAType(mt::TPosition::GM, mt::CubeFormat::ND, type, t.isTransA);
    tiler.SetBType(mt::TPosition::GM, mt::CubeFormat::ND, type, t.isTransB);
    tiler.SetCType(mt::TPosition::GM, mt::CubeFormat::ND, type);
    tiler.SetBiasType(mt::TPosition::GM, mt::CubeFormat::ND,
                      isBf16 ? mt::DataType::DT_FLOAT : type);
    tiler.SetBias(t.hasBias);
    const int64_t m = t.rowsAreK || t.gathersX2 ? t.m : rows;
    const int64_t n = t.rowsAreK || !t.gathersX2 ? t.n : rows;
    tiler.SetShape(m, n, t.k);
    tiler.SetOrgShape(m, n, t.k);
    tiler.SetDim(cores);
    return tiler.GetTiling(cube) == 0;
}

ge::graphStatus AllGatherMatmulCustomTilingFunc(gert::TilingContext* context)
{
    Tiling& t = *context->GetTilingData<Tiling>();
    t = {};
    const char* group = context->GetAttrs()->GetAttrPointer<char>(GROUP);
    uint32_t ranks = 0;
    if (HcomGetRankSize(group, &ranks) != HCCL_SUCCESS) {
        return Refuse("group must name a communicator.");
    }
    if (const char* fault = ReadCall(*context, t, ranks)) {
        return Refuse(fault);
    }
    CutRows(t, *context->GetAttrs()->GetAttrPointer<int64_t>(COMM_TURN));

    // The other ranks' pieces of a tile share the cores among them.
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint32_t cores = platform.GetCoreNumAic();
    const uint32_t coresPerPiece = std::max(cores / std::max(ranks - 1, 1U), 1U);
    if (!TileProduct(*context, t, t.rows, cores, t.localTiling) ||
        !TileProduct(*context, t, t.tileRows, coresPerPiece, t.tileTiling) ||
        !TileProduct(*context, t, t.tailRows, coresPerPiece, t.tailTiling)) {
        return Refuse("Matmul has no tiling for this shape.");
    }

    AscendC::Mc2CcTilingConfig config(group, ALL_GATHER, "AllGather=level0:doublering");
    if (config.GetTiling(t.mc2InitTiling) != 0 || config.GetTiling(t.mc2CcTiling) != 0) {
        return Refuse("Hccl has no tiling for this group.");
    }
    const int64_t gatheredBytes = t.isGatherOut ? 0 : ranks * t.rows * t.width * ELEMENT_BYTES;
    context->GetWorkspaceSizes(1)[0] =
        platform.GetLibApiWorkSpaceSize() + t.biasBytes + gatheredBytes;
    context->SetBlockDim(cores);
    return ge::GRAPH_SUCCESS;
}

// Shapes are inferred before any communicator exists, so this goes by rank_size.
ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    Tiling t;
    const int64_t ranks = *context->GetAttrs()->GetAttrPointer<int64_t>(RANK_SIZE);
    if (ranks < 1) {
        return Refuse("rank_size must be given, for the outputs' shapes.");
    }
    if (const char* fault = Describe(t, *context->GetAttrs(), *context->GetInputShape(X1),
                                     *context->GetInputShape(X2), false)) {
        return Refuse(fault);
    }
    *context->GetOutputShape(Y) = ShapeOfY(t, ranks);
    *context->GetOutputShape(GATHER_OUT) = ShapeOfGatherOut(t, ranks);
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDataType(gert::InferDataTypeContext* context)
{
    context->SetOutputDataType(Y, context->GetInputDataType(X1));
    context->SetOutputDataType(GATHER_OUT, context->GetInputDataType(X1));
    return ge::GRAPH_SUCCESS;
}

}  // namespace

namespace ops {

class AllGatherMatmulCustom : public OpDef {
public:
    explicit AllGatherMatmulCustom(const char* name) : OpDef(name)
    {
        TakeHalves(this->Input("x1").ParamType(REQUIRED));
        TakeHalves(this->Input("x2").ParamType(REQUIRED).IgnoreContiguous());
        TakeHalves(this->Input("bias").ParamType(OPTIONAL));
        TakeHalves(this->Output("y").ParamType(REQUIRED));
        TakeHalves(this->Output("gather_out").ParamType(REQUIRED));
        this->Attr("group").AttrType(REQUIRED).String();
        this->Attr("isTransA").AttrType(OPTIONAL).Bool(false);
        this->Attr("isTransB").AttrType(OPTIONAL).Bool(false);
        this->Attr("gatherIndex").AttrType(OPTIONAL).Int(0);
        this->Attr("commTurn").AttrType(OPTIONAL).Int(0);
        this->Attr("rank_size").AttrType(OPTIONAL).Int(DEFAULT_RANK_SIZE);
        this->Attr("is_gather_out").AttrType(OPTIONAL).Bool(true);
        this->SetInferShape(InferShape).SetInferDataType(InferDataType);
        this->AICore().SetTiling(AllGatherMatmulCustomTilingFunc);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
        this->MC2().HcclGroup("group");
    }

private:
    static void TakeHalves(OpParamDef& tensor)
    {
        tensor.DataType({ge::DT_FLOAT16, ge::DT_BF16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND})
            .UnknownShapeFormat({ge::FORMAT_ND, ge::FORMAT_ND});
    }
};

OP_ADD(AllGatherMatmulCustom);

}  // namespace ops
