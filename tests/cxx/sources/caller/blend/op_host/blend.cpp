// An operator with every kind of aclnn parameter. Its tiling function prints what it is given.
#include <cstdio>

#include "../op_kernel/blend_tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::RuntimeAttrs& attrs = *context->GetAttrs();
    const gert::StorageShape& x = *context->GetInputShape(0);
    const gert::Tensor* counts = context->GetOptionalInputTensor(3);
    const auto* axes = attrs.GetListInt(1);
    if (*attrs.GetFloat(0) < 0) {
        return ge::GRAPH_FAILED;
    }
    std::printf("format %d, axes %zu of %zu, counts %ld, list %zu, mode %s, flag %d\n",
                context->GetInputDesc(0)->GetStorageFormat(), x.GetStorageShape().GetDimNum(),
                x.GetOriginShape().GetDimNum(), counts ? counts->GetData<int64_t>()[1] : -1,
                axes->GetSize(), attrs.GetStr(2), *attrs.GetBool(3));
    *context->GetTilingData<BlendTiling>() = {x.GetStorageShape().GetShapeSize(),
                                              *attrs.GetFloat(0)};
    context->GetWorkspaceSizes(1)[0] = 64;
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class Blend : public OpDef {
public:
    explicit Blend(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> real(2, ge::DT_FLOAT), whole(2, ge::DT_INT64);
        const std::vector<ge::Format> nd(2, ge::FORMAT_ND);
        Input("x").DataType(real).Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ}).AutoContiguous();
        Input("addends").ParamType(DYNAMIC).DataType(real).Format(nd);
        Input("factor").DataType(real).Format(nd).Scalar().To(ge::DT_FLOAT);
        Input("row_counts").ParamType(OPTIONAL).DataType(whole).Format(nd).ValueDepend(OPTIONAL);
        Output("y").DataType(real).Format(nd);
        Attr("offset").Float();
        Attr("axes").AttrType(OPTIONAL).ListInt({7});
        Attr("mode").AttrType(OPTIONAL).String("usual");
        Attr("flag").AttrType(OPTIONAL).Bool(false);
        AICore().SetTiling(Tile).AddConfig("ascend910b");
#ifdef STRICT_FORMATS
        FormatMatchMode(FormatCheckOption::STRICT);
#endif
    }
};

OP_ADD(Blend);

}  // namespace ops
