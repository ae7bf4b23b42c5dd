// GetMatmulApiTiling. The vendor plans L1 while compiling, and we plan it in Python, at run time.
#pragma once

#include "ascend_jit/generated/config.h"
#include "kernel_tiling/kernel_tiling.h"

namespace ascend_jit {

// What GetMatmulApiTiling was given.
struct TilingRequest {
    void (*putTypes)(Message&) = nullptr;
    MatmulConfig config{};
    int32_t l1Size = -1;
};

template <typename... _Types>
void putTypes(Message& message)
{
    putCall(message, "tuple_of", _Types{}...);
}

inline void put(Message& message, const TilingRequest& request)
{
    putCall(message, "planned_tiling", computed(request.putTypes), request.config, request.l1Size);
}

// This is not constexpr, so its name shows in the compiler's error.
inline int32_t thisTilingFieldIsEmulatedOnlyAtRunTime(const TilingRequest& request,
                                                      const char* name)
{
    return call<int32_t>("planned_field", request, textOf(name));
}

// A field that the plan decides, until the kernel assigns it.
class PlannedField {
public:
    static constexpr int32_t planned = INT32_MIN;

    constexpr PlannedField(int32_t value = -1) : value_(value) {}  // NOLINT: it stands for an int
    constexpr PlannedField(const TilingRequest& request, const char* name)
        : value_(planned), request_(request), name_(name)
    {}

    constexpr operator int32_t() const  // NOLINT
    {
        return value_ != planned ? value_ : thisTilingFieldIsEmulatedOnlyAtRunTime(request_, name_);
    }

    // As Python takes it. One field may have been given another's planned value.
    int32_t sentAs(const char* name) const
    {
        return value_ == planned && __builtin_strcmp(name, name_) != 0 ? static_cast<int32_t>(*this)
                                                                       : value_;
    }

    friend void put(Message& message, const PlannedField& field)
    {
        put(message, static_cast<int32_t>(field));
    }

private:
    int32_t value_;
    TilingRequest request_{};
    const char* name_ = nullptr;
};

}  // namespace ascend_jit

#include "ascend_jit/generated/static_tiling.h"

namespace AscendC {

template <class _AType, class _BType, class _CType, class _BiasType>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t l1Size = -1)
{
    MatmulApiStaticTiling tiling = ascend_jit::plannedFor(
        {ascend_jit::putTypes<_AType, _BType, _CType, _BiasType>, config, l1Size});
    if (config.basicM != 0 && config.basicN != 0 && config.basicK != 0) {
        const auto orUnset = [](uint32_t size) { return size != 0 ? int32_t(size) : -1; };
        tiling.baseM = orUnset(config.basicM);
        tiling.baseN = orUnset(config.basicN);
        tiling.baseK = orUnset(config.basicK);
        tiling.singleCoreM = orUnset(config.singleCoreM);
        tiling.singleCoreN = orUnset(config.singleCoreN);
        tiling.singleCoreK = orUnset(config.singleCoreK);
        tiling.isBias = config.enableSetBias ? 1 : 0;
    }
    return tiling;
}

}  // namespace AscendC

namespace ascend_jit {

template <typename... _Types>
const MatmulConfig& configOf(const MatmulConfig& config)
{
    return config;
}

template <typename... _Types>
auto configOf(const MatmulApiStaticTiling& tiling)
{
    return computed([&tiling](Message& message) {
        TilingRequest request = tiling.ascendJitRequest;
        if (request.putTypes == nullptr) {  // it was filled in by hand
            request = {putTypes<_Types...>, CFG_NORM, -1};
        }
        putCall(message, "static_tiling", request, tiling.cfg, fieldsOf(tiling));
    });
}

}  // namespace ascend_jit

template <MatmulConfigMode _Mode, typename... _Params>
constexpr MatmulConfig GetMMConfig(const _Params&... params)
{
    MatmulConfig config = ascend_jit::presetOf(_Mode);
    (ascend_jit::layOver(config, params), ...);
    return config;
}
