// Ascend C's kernel side. docs/reference.md lists the calls, and docs/cxx.md what is C++'s alone.
#pragma once

#ifndef __CCE__
#error "This file is for kernels: build it with `ascend-jit cc`, or in CMake as the language ASC."
#endif

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "ascend_jit/advanced.h"
#include "ascend_jit/copies.h"
#include "ascend_jit/cube.h"
#include "ascend_jit/debug.h"
#include "ascend_jit/generated/calls.h"
#include "ascend_jit/hccl.h"
#include "ascend_jit/pipe.h"
#include "ascend_jit/std.h"
#include "ascend_jit/system.h"
#include "ascend_jit/tensor_list.h"
#include "ascend_jit/tensor_trait.h"
#include "ascend_jit/vector.h"
#include "kernel_tiling/kernel_tiling.h"

#ifdef ASCEND_JIT_NO_AUTO_SYNC
struct AscendJitNoAutoSync;  // cxx/building/dialect.py looks for this name, and for the next two
#endif
#if defined(ASCEND_JIT_LAUNCH_STUBS) && defined(HAVE_WORKSPACE)
#ifdef HAVE_TILING
struct AscendJitWorkspaceBeforeLast;
#else
struct AscendJitWorkspaceIsLast;
#endif
#endif

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

// These are tests at run time, so that most files need compiling for only one kind of core.
#define ASCEND_IS_AIC (::ascend_jit::call<bool>("ASCEND_IS_AIC"))
#define ASCEND_IS_AIV (::ascend_jit::call<bool>("ASCEND_IS_AIV"))
#define ASCEND_IS_NOT_AIC (!ASCEND_IS_AIC)
#define ASCEND_IS_NOT_AIV (!ASCEND_IS_AIV)

// Outside an operator's project, the key is a macro's or ICPU_SET_TILING_KEY's.
#if defined(ASCENDC_CPU_DEBUG) && !defined(TILING_KEY_IS) && !defined(TILING_KEY_VAR)
#define TILING_KEY_VAR (::ascend_jit::call<uint64_t>("cpu_debug.tiling_key"))
#endif
#if defined(TILING_KEY_VAR) && !defined(TILING_KEY_IS)
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#endif

// A file that uses one of these is compiled for each.
#ifdef __DAV_VEC__
#define SPLIT_CORE_VEC
#endif
#ifdef __DAV_CUBE__
#define SPLIT_CORE_CUBE
#define g_coreType ascendJitCubeCore
#else
#define g_coreType ascendJitVectorCore
#endif

constexpr int32_t ascendJitCubeCore = 1;
constexpr int32_t ascendJitVectorCore = 2;

namespace AscendC {

// For AscendC::g_coreType.
using ::ascendJitCubeCore;
using ::ascendJitVectorCore;

constexpr int32_t MIX = 0;
constexpr int32_t AIC = ascendJitCubeCore;
constexpr int32_t AIV = ascendJitVectorCore;

constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t BLOCK_CUBE = 16;
constexpr int32_t CUBE_MAX_SIZE = 256;
constexpr int32_t BYTE_PER_FRACTAL = 512;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = 184 * 1024;
constexpr uint32_t TMP_UB_OFFSET = TOTAL_VEC_LOCAL_SIZE;
constexpr uint32_t TMP_UB_SIZE = 8 * 1024;
constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint8_t B8_BYTE_SIZE = 1;
constexpr uint8_t B16_BYTE_SIZE = 2;
constexpr uint8_t B32_BYTE_SIZE = 4;
constexpr uint8_t B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_BLK_HALF_NUM = 16;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
constexpr int32_t K_MAX_DIM = 8;

// Programs use these in constant expressions, where Python cannot be asked.

constexpr uint32_t DivCeil(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit; }
constexpr uint32_t AlignUp(uint32_t value, uint32_t unit) { return DivCeil(value, unit) * unit; }
constexpr uint32_t Ceil(uint32_t value, uint32_t unit) { return DivCeil(value, unit); }

template <typename _Tp, std::enable_if_t<std::is_integral_v<_Tp>, int> = 0>
constexpr _Tp Ceil(_Tp value, _Tp unit)
{
    return (value + unit - 1) / unit;
}

constexpr int32_t CeilDivision(int32_t value, int32_t unit)
{
    return unit == 0 ? 0 : Ceil(value, unit);
}

}  // namespace AscendC

// The vendor declares these outside its namespace too.
using AscendC::GetSysWorkSpacePtr;

namespace ascend_jit {

template <bool _IsIndex>
struct BlockVariable {
    operator int64_t() const  // NOLINT: it stands for a number
    {
        return _IsIndex ? AscendC::GetBlockIdx() / AscendC::GetTaskRatio() : AscendC::GetBlockNum();
    }
};

}  // namespace ascend_jit

// The compiler's own `min` and `max`. With their empty packs, any other of that name is preferred.
template <typename _Tp, typename... _None>
constexpr _Tp min(_Tp left, _Tp right, _None... /*none*/)
{
    static_assert(sizeof...(_None) == 0, "min takes two numbers.");
    return right < left ? right : left;
}

template <typename _Tp, typename... _None>
constexpr _Tp max(_Tp left, _Tp right, _None... /*none*/)
{
    static_assert(sizeof...(_None) == 0, "max takes two numbers.");
    return left < right ? right : left;
}

// The compiler's own variables. A block's two vector cores have the same index.
inline constexpr ascend_jit::BlockVariable<true> block_idx;
inline constexpr ascend_jit::BlockVariable<false> block_num;
