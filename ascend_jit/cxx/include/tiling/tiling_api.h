// The host's tiling classes. Host code may include this file, so it keeps to C++14.
#pragma once

#include <algorithm>
#include <iostream>

#include "ascend_jit/advanced_tiling.h"
#include "ascend_jit/generated/cube_tiling.h"
#include "ascend_jit/generated/host_structs.h"
#include "securec.h"
#include "tiling/hccl/hccl_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

class TCubeTiling {
public:
#include "ascend_jit/generated/TCubeTiling.inc"

    size_t GetDataSize() const { return sizeof fields_; }

    void SaveToBuffer(void* buffer, size_t capacity) const
    {
        ascend_jit::call("require_room", capacity);
        std::memcpy(buffer, &fields_, sizeof fields_);
    }

    AscendC::tiling::TCubeTiling& fields() { return fields_; }

private:
    AscendC::tiling::TCubeTiling fields_;
};

}  // namespace optiling

namespace matmul_tiling {

class MatmulApiTilingBase {
public:
    MatmulApiTilingBase(const MatmulApiTilingBase& other) { *this = other; }
    virtual ~MatmulApiTilingBase() { ascend_jit::call("forget", tiler_.key); }

    MatmulApiTilingBase& operator=(const MatmulApiTilingBase& other)
    {
        tiler_ = ascend_jit::call<ascend_jit::Kept>("copy", other.self());
        return *this;
    }

#include "ascend_jit/generated/MatmulApiTiling.inc"

    // After a failure, it leaves `tiling` as it was.
    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling)
    {
        struct Outcome {
            int64_t status;
            AscendC::tiling::TCubeTiling tiling;
        };
        const auto outcome = ascend_jit::call<Outcome>("get_tiling", self());
        if (outcome.status == 0) {
            tiling = outcome.tiling;
        }
        return outcome.status;
    }

    int64_t GetTiling(optiling::TCubeTiling& tiling) { return GetTiling(tiling.fields()); }

protected:
    template <typename _Platform>
    MatmulApiTilingBase(const char* kind, const _Platform& platform)
        : tiler_(ascend_jit::call<ascend_jit::Kept>(kind, platform))
    {}

    ascend_jit::Kept self() const { return tiler_; }

    // For a getter that answers through its parameters.
    template <typename... _Places>
    int32_t fill(const char* getter, _Places&... places) const
    {
        struct Numbers {
            int32_t values[sizeof...(places)];
        };
        const auto numbers =
            ascend_jit::call<Numbers>("int32_bytes", ascend_jit::resultOf(getter, self()));
        int32_t* const targets[] = {&places...};
        for (size_t index = 0; index < sizeof...(places); ++index) {
            *targets[index] = numbers.values[index];
        }
        return 0;
    }

private:
    ascend_jit::Kept tiler_{0};
};

#define ASCEND_JIT_TILER_CONSTRUCTORS(Tiler)                          \
    Tiler() : MatmulApiTilingBase("host." #Tiler, nullptr) {}         \
    explicit Tiler(const platform_ascendc::PlatformAscendC& platform) \
        : MatmulApiTilingBase("host." #Tiler, platform.self())        \
    {}                                                                \
    explicit Tiler(const PlatformInfo& platform) : MatmulApiTilingBase("host." #Tiler, platform) {}

class MatmulApiTiling : public MatmulApiTilingBase {
public:
    ASCEND_JIT_TILER_CONSTRUCTORS(MatmulApiTiling)
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    ASCEND_JIT_TILER_CONSTRUCTORS(MultiCoreMatmulTiling)

#include "ascend_jit/generated/MultiCoreMatmulTiling.inc"

    int32_t GetSingleShape(int32_t& shapeM, int32_t& shapeN, int32_t& shapeK) const
    {
        return fill(".GetSingleShape", shapeM, shapeN, shapeK);
    }

    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) const
    {
        return fill(".GetCoreNum", dim, mDim, nDim);
    }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    ASCEND_JIT_TILER_CONSTRUCTORS(BatchMatmulTiling)

    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM,
                       int32_t& batchCoreN) const
    {
        return fill(".GetCoreNum", dim, mDim, nDim, batchCoreM, batchCoreN);
    }
};

#undef ASCEND_JIT_TILER_CONSTRUCTORS

struct SysTilingTempBufSize {
    int32_t ubSize = 0;
    int32_t l1Size = 0;
    int32_t l0cSize = 0;
};

}  // namespace matmul_tiling

// Each raises the sizes to what a tiling takes. The three tilers' have the same meaning.
#define ASCEND_JIT_TMP_BUF_SIZE(name)                                                              \
    inline int32_t name##V2(const AscendC::tiling::TCubeTiling& tiling,                            \
                            matmul_tiling::SysTilingTempBufSize& sizes)                            \
    {                                                                                              \
        sizes.ubSize = std::max({sizes.ubSize, tiling.shareUbSize, 2 * tiling.transLength});       \
        sizes.l1Size = std::max(sizes.l1Size, tiling.shareL1Size);                                 \
        sizes.l0cSize = std::max(sizes.l0cSize, tiling.shareL0CSize);                              \
        return 0;                                                                                  \
    }                                                                                              \
    inline int32_t name(optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) \
    {                                                                                              \
        return name##V2(tiling.fields(), sizes);                                                   \
    }
ASCEND_JIT_TMP_BUF_SIZE(MatmulGetTmpBufSize)
ASCEND_JIT_TMP_BUF_SIZE(MultiCoreMatmulGetTmpBufSize)
ASCEND_JIT_TMP_BUF_SIZE(BatchMatmulGetTmpBufSize)
#undef ASCEND_JIT_TMP_BUF_SIZE
