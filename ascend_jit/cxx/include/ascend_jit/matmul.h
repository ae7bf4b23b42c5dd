// The Matmul object: its template arguments, its callbacks and its registration.
#pragma once

#include "ascend_jit/constant_tiling.h"
#include "kernel_operator.h"

namespace ascend_jit {

using CopyOut = void (*)(const void* gm, const AscendC::LocalTensor<int8_t>& co1Local,
                         const void* params, uint64_t tilingPtr, uint64_t dataPtr);
using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>& matrix, const void* gm, int row,
                        int col, int height, int width, uint64_t tilingPtr, uint64_t dataPtr);

}  // namespace ascend_jit

namespace AscendC {

template <TPosition _Position, CubeFormat _Format, typename _Type, bool _IsTrans = false,
          LayoutMode _Layout = LayoutMode::NONE, bool _IbShare = false,
          TPosition _SrcPos = TPosition::GM>
struct MatmulType {
#pragma push_macro("T")
#undef T
    using T = _Type;
#pragma pop_macro("T")
    using AscendJitElement = _Type;
    static constexpr TPosition pos = _Position;
    static constexpr CubeFormat format = _Format;
    static constexpr bool isTrans = _IsTrans;
    static constexpr LayoutMode layout = _Layout;
    static constexpr bool ibShare = _IbShare;
    static constexpr TPosition srcPos = _SrcPos;

    friend void put(ascend_jit::Message& message, const MatmulType& /*type*/)
    {
        ascend_jit::putCall(message, "MatmulType", _Position, _Format, ascend_jit::dtypeOf<_Type>(),
                            _IsTrans, _Layout, _IbShare, _SrcPos);
    }
};

template <TPosition _Position, TPosition _IndexPosition, CubeFormat _Format, typename _Type,
          bool _IsTrans = false, LayoutMode _Layout = LayoutMode::NONE, bool _IbShare = false>
struct SparseMatmulType : MatmulType<_Position, _Format, _Type, _IsTrans, _Layout, _IbShare> {
    static constexpr TPosition indexPosition = _IndexPosition;

    friend void put(ascend_jit::Message& message, const SparseMatmulType& /*type*/)
    {
        ascend_jit::putCall(message, "SparseMatmulType", _Position, _IndexPosition, _Format,
                            ascend_jit::dtypeOf<_Type>(), _IsTrans, _Layout, _IbShare);
    }
};

// The type of the sums in L0C.
template <typename _Tp>
struct GetMmDstType {
    using Type =
        std::conditional_t<std::is_integral_v<_Tp> || std::is_same_v<_Tp, int4b_t>, int32_t, float>;
};

template <ascend_jit::CopyOut _Out = nullptr, ascend_jit::CopyIn _InA = nullptr,
          ascend_jit::CopyIn _InB = nullptr>
struct MatmulCallBackFunc {
    static constexpr ascend_jit::CopyOut DataCopyOutPtr = _Out;
    static constexpr ascend_jit::CopyIn CopyA1Ptr = _InA;
    static constexpr ascend_jit::CopyIn CopyB1Ptr = _InB;

    // Python passes values, and the callback takes the address of its parameters.
    static void copyOut(const void* gm, const LocalTensor<int8_t>& co1Local,
                        const DataCopyOutParams& params, uint64_t tilingPtr, uint64_t dataPtr)
    {
        const ascend_jit::CopyOut callback = _Out;
        callback(gm, co1Local, &params, tilingPtr, dataPtr);
    }

    friend void put(ascend_jit::Message& message, const MatmulCallBackFunc& /*callbacks*/)
    {
        const ascend_jit::CopyOut out = _Out;
        ascend_jit::putCall(message, "callbacks",
                            ascend_jit::callable(out != nullptr ? copyOut : nullptr),
                            ascend_jit::callable(_InA), ascend_jit::callable(_InB));
    }
};

namespace Impl {
constexpr int32_t QUEUE_DEPTH = 1;

namespace Detail {
template <const auto& _Config, typename... _Parts>
struct MatmulPolicy {};
template <const auto& _Config, typename... _Parts>
struct TrianUpperMatmulPolicy {};
template <const auto& _Config, typename... _Parts>
struct TrianLowerMatmulPolicy {};
template <const auto& _Config, typename... _Parts>
struct NBuffer33MatmulPolicy {};
}  // namespace Detail
}  // namespace Impl
}  // namespace AscendC

namespace ascend_jit {

template <template <const auto&, typename...> class _Policy, const auto& _Config,
          typename... _Parts>
constexpr const char* policyName()
{
    namespace Detail = AscendC::Impl::Detail;
    using Given = _Policy<_Config, _Parts...>;
    if constexpr (std::is_same_v<Given, Detail::TrianUpperMatmulPolicy<_Config, _Parts...>>) {
        return "MatmulPolicy.TrianUpper";
    } else if constexpr (std::is_same_v<Given,
                                        Detail::TrianLowerMatmulPolicy<_Config, _Parts...>>) {
        return "MatmulPolicy.TrianLower";
    } else if constexpr (std::is_same_v<Given, Detail::NBuffer33MatmulPolicy<_Config, _Parts...>>) {
        return "MatmulPolicy.NBuffer33";
    } else {
        static_assert(std::is_same_v<Given, Detail::MatmulPolicy<_Config, _Parts...>>,
                      "A Matmul policy of your own is not emulated.");
        return "MatmulPolicy.Default";
    }
}

// A copy of a tiling, which may be in global memory; or of a null pointer.
struct TilingAt {
    explicit TilingAt(const TCubeTiling* place)
        : isNull(place == nullptr), tiling(isNull ? TCubeTiling{} : *place)
    {}

    friend void put(Message& message, const TilingAt& copy)
    {
        if (copy.isNull) {
            put(message, nullptr);
        } else {
            putCall(message, "cube_tiling", Bytes{&copy.tiling, sizeof copy.tiling});
        }
    }

    bool isNull;
    TCubeTiling tiling;
};

// The calls that a cube core's object and a vector core's have in common.
template <bool _OnCube, class _AType, class _BType, class _CType, class _BiasType,
          const auto& _Config, class _Callbacks, template <const auto&, typename...> class _Policy>
class MatmulObject {
protected:
    using SrcAT = typename _AType::AscendJitElement;
    using SrcBT = typename _BType::AscendJitElement;
    using DstT = typename _CType::AscendJitElement;
    using BiasT = typename _BiasType::AscendJitElement;

public:
    using AType = _AType;
    using BType = _BType;
    using CType = _CType;
    using BiasType = _BiasType;
    using CallBack = _Callbacks;

    void Init(const TCubeTiling* tiling, AscendC::TPipe* pipe = nullptr)
    {
        call(".Init", self(), TilingAt(tiling), pipeOrNone(pipe));
    }

    // With no tensor, it gives the next tile's place in the workspace.
    template <bool _Sync = true>
    AscendC::GlobalTensor<DstT> GetTensorC(uint8_t enAtomic = 0, bool enSequentialWrite = false)
    {
        return call<AscendC::GlobalTensor<DstT>>(".GetTensorC sync", self(), nullptr, enAtomic,
                                                 enSequentialWrite, _Sync);
    }

    void SetSelfDefineData(uint64_t dataPtr)
    {
        call(".SetSelfDefineData", self(), resultOf("address_or_number", dataPtr));
    }

    template <typename _Tp>
    void SetWorkspace(const _Tp* address, int size)
    {
        call(".SetWorkspace", self(), address, size);
    }

    template <typename _Tp>
    void SetSelfDefineData(const _Tp* dataPtr)
    {
        SetSelfDefineData(reinterpret_cast<uintptr_t>(dataPtr));
    }

#include "ascend_jit/generated/Matmul.inc"

    Kept self() const
    {
        return handle_.get([] {
            ascend_jit_uses_cube();
            if constexpr (!_OnCube) {
                ascend_jit_uses_vectors();
            }
            constexpr const char* policy =
                policyName<_Policy, _Config, void, _AType, _BType, _CType, _BiasType>();
            return call<Kept>(_OnCube ? "MatmulImpl" : "Matmul", _AType{}, _BType{}, _CType{},
                              _BiasType{}, configOf<_AType, _BType, _CType, _BiasType>(_Config),
                              _Callbacks{}, Name{policy});
        });
    }

private:
    Handle handle_;
};

inline auto registered(const TCubeTiling* tiling) { return TilingAt(tiling); }

template <typename _Object>
auto registered(const _Object& object) -> decltype(object.self())
{
    return object.self();
}

// False on a core that is to return.
template <typename... _Args>
bool registerObjects(AscendC::TPipe* pipe, const void* workspace, const _Args&... objectsAndTilings)
{
    return call<bool>("register_objects", pipeOrNone(pipe), workspace,
                      registered(objectsAndTilings)...);
}

}  // namespace ascend_jit

namespace AscendC {

// The two differ in IterateBatch's parameters.

template <class _AType, class _BType, class _CType, class _BiasType = _CType,
          const auto& _Config = CFG_NORM, class _Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class _Policy = Impl::Detail::MatmulPolicy>
class MatmulImpl : public ascend_jit::MatmulObject<true, _AType, _BType, _CType, _BiasType, _Config,
                                                   _Callbacks, _Policy> {
    using DstT = typename _CType::AscendJitElement;

public:
#include "ascend_jit/generated/MatmulOnCube.inc"
};

template <class _AType, class _BType, class _CType, class _BiasType = _CType,
          const auto& _Config = CFG_NORM, class _Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class _Policy = Impl::Detail::MatmulPolicy>
class MatmulClient : public ascend_jit::MatmulObject<false, _AType, _BType, _CType, _BiasType,
                                                     _Config, _Callbacks, _Policy> {
    using DstT = typename _CType::AscendJitElement;

public:
#include "ascend_jit/generated/MatmulInMix.inc"
};

}  // namespace AscendC

namespace matmul = AscendC;

#define MATMUL_POLICY_DEFAULT_OF(policy)         \
    template <const auto& = MM_CFG, typename...> \
    class MATMUL_POLICY = AscendC::Impl::Detail::policy

namespace AscendC {

inline uint16_t CeilDiv(uint16_t num1, uint16_t num2) { return Ceil(num1, num2); }

template <typename _Tp>
_Tp CeilAlign(_Tp num1, _Tp num2)
{
    return Ceil(num1, num2) * num2;
}

inline uint16_t CeilAlign(uint16_t num1, uint16_t num2) { return CeilAlign<uint16_t>(num1, num2); }

}  // namespace AscendC
