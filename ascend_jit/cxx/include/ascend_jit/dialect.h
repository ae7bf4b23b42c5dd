// The vendor's compiler knows these without a header, so ours includes this first in every kernel
// file. cxx/building/dialect.py handles __global__, the kernel types, __kfc_workspace__ and <<<>>>.
#pragma once

#include "ascend_jit/generated/builtin_enums.h"
#include "ascend_jit/launch.h"

#define __aicore__
#define __host__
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
