// Echo's functions. The tiling data carry what the context says, and `fault` plants a mistake.
#include <stdexcept>

#include "echo_tiling.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

enum AttrIndex { FAULT, KEY, FLAG, REAL, TEXT, INTS, REALS, FLAGS, LISTS };

struct ChipInfo {
    uint32_t cubes;
};

static ge::graphStatus Parse(gert::TilingParseContext* context)
{
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetCompiledInfo<ChipInfo>()->cubes = platform.GetCoreNumAic();
    return ge::GRAPH_SUCCESS;
}

static std::vector<float> FactsOf(gert::TilingContext* context)
{
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    std::vector<float> facts;
    facts.push_back(context->GetCompileInfo<ChipInfo>()->cubes);
    facts.push_back(context->GetInputShape(0)->GetStorageShape().GetShapeSize() *
                    ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType()));
    const gert::Tensor* values = context->GetOptionalInputTensor(1);
    facts.push_back(values != nullptr ? values->GetData<int64_t>()[1] : -1);
    for (size_t i = 0; const auto* shape = context->GetDynamicInputShape(2, i); ++i) {
        facts.push_back(shape->GetStorageShape().GetDim(0));
    }
    facts.push_back(*attrs->GetBool(FLAG));
    facts.push_back(*attrs->GetFloat(REAL));
    facts.push_back(std::string(attrs->GetStr(TEXT)).size());
    const auto* ints = attrs->GetListInt(INTS);
    facts.insert(facts.end(), ints->GetData(), ints->GetData() + ints->GetSize());
    facts.push_back(attrs->GetListFloat(REALS)->GetData()[1]);
    const auto* flags = attrs->GetAttrPointer<gert::ContinuousVector>(FLAGS);
    facts.push_back(static_cast<const bool*>(flags->GetData())[1]);
    const gert::ContinuousVector* second = attrs->GetListListInt(LISTS)->Get(1);
    facts.push_back(static_cast<const int64_t*>(second->GetData())[second->GetSize() - 1]);
    return facts;
}

static int Recurse(int depth) { return depth < 0 ? 0 : Recurse(depth + 1) + 1; }  // recursion

static void Misbehave(gert::TilingContext* context, const std::string& fault)
{
    volatile int64_t sink = 0;
    if (fault == "null") {
        sink = context->GetOptionalInputShape(1)->GetStorageShape().GetDimNum();  // null
    } else if (fault == "values") {
        sink = context->GetInputTensor(0)->GetData<int16_t>()[0];  // values
    } else if (fault == "division") {
        sink = 1 / sink;  // division
    } else if (fault == "throw") {
        throw std::runtime_error("no such layout");  // throw
    } else if (fault == "recursion") {
        sink = Recurse(0);
    } else if (fault == "attribute") {
        sink = *context->GetAttrs()->GetAttrPointer<int64_t>(REAL);  // attribute
    } else if (fault == "axis") {
        sink = context->GetInputShape(0)->GetStorageShape().GetDim(5);  // axis
    } else if (fault == "loop") {
        std::cout << "looping" << std::endl;
        while (sink == 0) {
        }
    }
}

template <typename Tiling>
static void Save(gert::TilingContext* context, Tiling& tiling, bool setsSize)
{
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    if (setsSize) {
        raw->SetDataSize(tiling.GetDataSize());
    }
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const std::string fault = context->GetAttrs()->GetStr(FAULT);
    if (fault == "refusal") {
        OP_LOGE(context->GetNodeName(), "%d is too many.", 7);
        return ge::GRAPH_FAILED;  // refusal
    }
    if (fault == "invalid") {
        return ge::GRAPH_PARAM_INVALID;
    }
    Misbehave(context, fault);
    context->SetScheduleMode(1);
    const int64_t key = *context->GetAttrs()->GetInt(KEY);
    if ((key == 2) != (fault == "other struct")) {
        EchoShortTiling tiling;
        tiling.set_only(99);
        Save(context, tiling, true);
    } else {
        EchoTiling tiling;
        const std::vector<float> facts = FactsOf(context);
        const int16_t shorts[] = {-1, -2, -3};
        tiling.inner.set_flag(200);
        tiling.inner.set_shorts(shorts);
        tiling.set_count(facts.size());
        std::copy(facts.begin(), facts.end(), tiling.get_facts());
        Save(context, tiling, fault != "no size");
    }
    context->SetTilingKey(key);
    if (fault != "no blocks") {
        context->SetBlockDim(fault == "0 blocks" ? 0 : 1);  // blocks
    }
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const size_t system = fault == "no system's part" ? 0 : platform.GetLibApiWorkSpaceSize();
    context->GetWorkspaceSizes(1)[0] = system + (fault == "short workspace" ? 32 : 64);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    if (context->GetInputShape(0)->IsScalar()) {
        return ge::GRAPH_FAILED;  // scalar
    }
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    context->GetOutputShape(0)->AppendDim(*context->GetAttrs()->GetInt(KEY));
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Echo).Tiling(Tile).TilingParse<ChipInfo>(Parse);
IMPL_OP_INFERSHAPE(Echo).InferShape(InferShape);

}  // namespace optiling
