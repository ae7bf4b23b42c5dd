// The prototypes, and the small operators' tiling functions.
#include "register/op_def_registry.h"
#include "spill_tiling.h"
#include "templated_key.h"
#include "tiling/tiling_api.h"

// The kernel has its own copy of these, and only the first is the same.
struct Pair {
    int32_t first, second;
};
struct Swapped {
    int32_t second, first;
};
struct Retyped {
    float first;
    int32_t second;
};
struct Longer {
    int32_t first, second, third, fourth;
};

namespace {

template <typename Struct>
void Fill(gert::TilingContext* context)
{
    Struct* tiling = context->GetTilingData<Struct>();
    tiling->first = 1;
    tiling->second = 2;
}

ge::graphStatus TilePlain(gert::TilingContext* context)
{
    void (*const fills[])(gert::TilingContext*) = {Fill<Pair>, Fill<Swapped>, Fill<Retyped>,
                                                   Fill<Longer>};
    fills[*context->GetAttrs()->GetInt(0)](context);
    context->SetNeedAtomic(true);
    return context->SetBlockDim(1);
}

ge::graphStatus TileTemplated(gert::TilingContext* context)
{
    const int64_t width = *context->GetAttrs()->GetInt(0);
    Fill<Pair>(context);
    ASCENDC_TPL_SEL_PARAM(context, context->GetOutputDesc(0)->GetDataType(), width,
                          width > 4);  // select
    return context->SetBlockDim(1);
}

// One core, with two tiles of 32 x 32 side by side.
ge::graphStatus TileSpill(gert::TilingContext* context)
{
    namespace mt = matmul_tiling;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    mt::MatmulApiTiling tiler(platform);
    tiler.SetAType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
    tiler.SetBType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
    tiler.SetCType(mt::TPosition::VECIN, mt::CubeFormat::ND, mt::DataType::DT_FLOAT);
    tiler.SetShape(20, 64, 16);
    tiler.SetFixSplit(32, 32, -1);
    auto* tiling = context->GetTilingData<SpillTiling>();
    tiler.GetTiling(tiling->cube);
    tiling->rows = *context->GetAttrs()->GetInt(0);
    tiling->extra = *context->GetAttrs()->GetInt(1);
    tiling->fills = *context->GetAttrs()->GetBool(2);
    const bool hasRoom = *context->GetAttrs()->GetBool(3);
    context->GetWorkspaceSizes(1)[0] = hasRoom ? platform.GetLibApiWorkSpaceSize() : 1024;
    return context->SetBlockDim(1);
}

}  // namespace

namespace ops {

class Echo : public OpDef {
public:
    explicit Echo(const char* name) : OpDef(name)
    {
        Input("x")
            .DataType({ge::DT_FLOAT16, ge::DT_INT8})
            .Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ});
        Input("values")
            .ParamType(OPTIONAL)
            .DataTypeList({ge::DT_INT64})
            .FormatList({ge::FORMAT_ND})
            .ValueDepend(OPTIONAL);
        Input("list").ParamType(DYNAMIC).DataTypeList({ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
        Output("y").DataTypeList({ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
        Attr("fault").AttrType(OPTIONAL).String("");
        Attr("key").AttrType(OPTIONAL).Int(1);
        Attr("flag").AttrType(OPTIONAL).Bool(true);
        Attr("real").AttrType(OPTIONAL).Float(0.5);
        Attr("text").AttrType(OPTIONAL).String("abc");
        Attr("ints").AttrType(OPTIONAL).ListInt({4, 5});
        Attr("reals").AttrType(OPTIONAL).ListFloat({0, 1.5});
        Attr("flags").AttrType(OPTIONAL).ListBool({false, true});
        Attr("lists").AttrType(OPTIONAL).ListListInt({{1}, {2, 3}});
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};
OP_ADD(Echo);

class Spill : public OpDef {
public:
    explicit Spill(const char* name) : OpDef(name)
    {
        Input("a").DataType({ge::DT_FLOAT16});
        Input("b").DataType({ge::DT_FLOAT16});
        Output("c").DataType({ge::DT_FLOAT});
        Output("five").DataType({ge::DT_FLOAT});
        Attr("rows").AttrType(OPTIONAL).Int(20);
        Attr("extra").AttrType(OPTIONAL).Int(0);
        Attr("fills").AttrType(OPTIONAL).Bool(false);
        Attr("has_room").AttrType(OPTIONAL).Bool(true);
        AICore().SetTiling(TileSpill).AddConfig("ascend910b");
    }
};
OP_ADD(Spill);

// An operator with one output and one number.
class Small : public OpDef {
public:
    Small(const char* name, ge::graphStatus (*tile)(gert::TilingContext*)) : OpDef(name)
    {
        Output("y").DataType({ge::DT_FLOAT, ge::DT_INT32});
        Attr("choice").Int();
        AICore().SetTiling(tile).AddConfig("ascend910b");
    }
};

#define SMALL_OPERATOR(Name, tile)                             \
    struct Name : Small {                                      \
        explicit Name(const char* name) : Small(name, tile) {} \
    };                                                         \
    OP_ADD(Name)

SMALL_OPERATOR(PlainStructs, TilePlain);
SMALL_OPERATOR(Templated, TileTemplated);
SMALL_OPERATOR(Fileless, TilePlain);
SMALL_OPERATOR(Misnamed, TilePlain);
SMALL_OPERATOR(Renamed, TilePlain);

REGISTER_OP_AICORE_CONFIG(Renamed, ascend910_93, [] {
    OpAICoreConfig config;
    config.Output("y").DataType({ge::DT_FLOAT}).InitValue({ScalarType::FLOAT32, 2.5});
    config.ExtendCfgInfo("opFile.value", "structs")
        .ExtendCfgInfo("opInterface.value", "plain_structs");
    return config;
});

struct NonZero : Small {
    explicit NonZero(const char* name) : Small(name, TilePlain)
    {
        Output("y").OutputShapeDependOnCompute();  // computed
    }
};
OP_ADD(NonZero);

}  // namespace ops
