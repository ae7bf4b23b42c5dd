// The vendor's compiler knows these without a header, so ours includes this first in every kernel
// file. cxx/building/dialect.py handles __global__, the kernel types, [aicore], __kfc_workspace__
// and <<<>>>.
#pragma once

#include "ascend_jit/generated/builtin_enums.h"
#include "ascend_jit/launch.h"

#ifdef ASCEND_JIT_LAUNCH_STUBS
#include "ascend_jit/launch_stubs.h"
struct AscendJitLaunchStubs;  // cxx/building/dialect.py looks for this name
#endif

#define __CCE__ 1
#ifndef __aicore__  // cxx/building/device_bodies.py needs to see these
#define __aicore__
#endif
#ifndef __host__
#define __host__
#endif
#define __host_aicore__
#define __forceinline__ inline
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __BLOCK_LOCAL__ __attribute__((section("ascend_jit_block_local")))
#define GM_ADDR uint8_t*

// The host's compilation takes the #else of a test for the A2, which holds the Ascend 950's code.
#ifndef __NPU_ARCH__
#define __simd_vf__
#define __simd_callee__
#define __ssbuf__
#endif

enum event_t : int32_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7,
};

// A struct from its bytes, in a constant expression: for a tiling that is known ahead of time.
template <typename _Tp>
constexpr _Tp convert_from_bytes(const uint8_t* bytes)
{
    struct {
        uint8_t bytes[sizeof(_Tp)];
    } copy{};
    for (size_t index = 0; index < sizeof(_Tp); ++index) {
        copy.bytes[index] = bytes[index];
    }
    return __builtin_bit_cast(_Tp, copy);
}
