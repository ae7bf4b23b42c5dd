// MatmulCustom's prototype, its tiling function and its inference functions.
#include <algorithm>

#include "matmul_custom_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "utils/log/asc_cpu_log.h"

namespace optiling {

enum InputIndex : size_t { A, B, BIAS };

constexpr uint64_t USUAL_KEY = 1, LONG_ROWS_KEY = 2;
constexpr int64_t LONG_ROW = 65535;  // elements, which need another MatmulConfig

// Returns what is wrong with the call's shapes, or else null.
static const char* FaultIn(const gert::TilingContext& context)
{
    const gert::Shape& a = context.GetInputShape(A)->GetStorageShape();
    const gert::Shape& b = context.GetInputShape(B)->GetStorageShape();
    if (a.GetDimNum() != 2 || b.GetDimNum() != 2) {
        return "a and b must be matrices.";
    }
    if (a.GetDim(1) != b.GetDim(0)) {
        return "a must have a column for each row of b.";
    }
    if (context.GetOutputShape(0)->GetStorageShape() != gert::Shape({a.GetDim(0), b.GetDim(1)})) {
        return "c must have a's rows and b's columns.";
    }
    const gert::StorageShape* bias = context.GetOptionalInputShape(BIAS);
    if (bias != nullptr && bias->GetStorageShape() != gert::Shape({b.GetDim(1)})) {
        return "bias must have one value for each column of b.";
    }
    return nullptr;
}

static ge::graphStatus TilingFunc(gert::TilingContext* context)
{
    namespace mt = matmul_tiling;
    if (const char* fault = FaultIn(*context)) {
        ASC_CPU_LOG_ERROR("%s", fault);
        return ge::GRAPH_FAILED;
    }
    const int64_t m = context->GetInputShape(A)->GetStorageShape().GetDim(0);
    const int64_t k = context->GetInputShape(A)->GetStorageShape().GetDim(1);
    const int64_t n = context->GetInputShape(B)->GetStorageShape().GetDim(1);
    const bool isBf16 = context->GetInputDesc(A)->GetDataType() == ge::DT_BF16;
    const auto type = isBf16 ? mt::DataType::DT_BF16 : mt::DataType::DT_FLOAT16;

    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    mt::MultiCoreMatmulTiling tiler(platform);
    tiler.SetDim(platform.GetCoreNumAiv());  // in MIX the tiler counts vector cores
    tiler.SetAType(mt::TPosition::GM, mt::CubeFormat::ND, type);
    tiler.SetBType(mt::TPosition::GM, mt::CubeFormat::ND, type);
    tiler.SetCType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT);
    tiler.SetBiasType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT);
    tiler.EnableBias(context->GetOptionalInputShape(BIAS) != nullptr);
    tiler.SetOrgShape(m, n, k);
    tiler.SetShape(m, n, k);
    MatmulCustomTilingData tiling;
    if (tiler.GetTiling(tiling.cubeTilingData) == -1) {
        return ge::GRAPH_FAILED;
    }
    const int64_t shareM = tiling.cubeTilingData.get_singleCoreM();
    tiling.set_sharesDown((m + shareM - 1) / shareM);

    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(std::max(n, k) < LONG_ROW ? USUAL_KEY : LONG_ROWS_KEY);
    context->SetBlockDim((tiling.cubeTilingData.get_usedCoreNum() + 1) / 2);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ge {

static graphStatus InferShape(gert::InferShapeContext* context)
{
    const gert::Shape* a = context->GetInputShape(optiling::A);
    const gert::Shape* b = context->GetInputShape(optiling::B);
    if (a->GetDimNum() != 2 || b->GetDimNum() != 2) {
        return GRAPH_FAILED;
    }
    *context->GetOutputShape(0) = gert::Shape({a->GetDim(0), b->GetDim(1)});
    return GRAPH_SUCCESS;
}

static graphStatus InferDataType(gert::InferDataTypeContext* context)
{
    return context->SetOutputDataType(0, DT_FLOAT);
}

}  // namespace ge

namespace ops {

class MatmulCustom : public OpDef {
public:
    explicit MatmulCustom(const char* name) : OpDef(name)
    {
        // Two columns: both inputs are float16, or both are bfloat16.
        const std::vector<ge::DataType> narrow{ge::DT_FLOAT16, ge::DT_BF16};
        const std::vector<ge::DataType> wide{ge::DT_FLOAT, ge::DT_FLOAT};
        const std::vector<ge::Format> nd{ge::FORMAT_ND, ge::FORMAT_ND};
        this->Input("a").ParamType(REQUIRED).DataType(narrow).Format(nd);
        this->Input("b").ParamType(REQUIRED).DataType(narrow).Format(nd);
        this->Input("bias").ParamType(OPTIONAL).DataType(wide).Format(nd);
        this->Output("c").ParamType(REQUIRED).DataType(wide).Format(nd);
        this->SetInferShape(ge::InferShape).SetInferDataType(ge::InferDataType);
        this->AICore().SetTiling(optiling::TilingFunc);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
    }
};

OP_ADD(MatmulCustom);

}  // namespace ops
