// The calls of a kernel-launch project's cpu mode. cxx/running/cpu_debug.py does the work.
//
// Any compiler may build the file that includes this, and then only declares its kernels there.
#pragma once

#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "ascend_jit/numbers.h"
#include "securec.h"

#ifndef __CCE__
#ifndef __global__  // cxx/building/steps.py needs to see this
#define __global__
#endif
#define __aicore__
#define __gm__
#define GM_ADDR uint8_t*
#endif

enum class KernelMode { MIX_MODE = 0, AIC_MODE, AIV_MODE };

namespace AscendC {

using ::KernelMode;

void* GmAlloc(size_t size);
void GmFree(void* ptr);
void SetKernelMode(KernelMode mode);

}  // namespace AscendC

namespace ascend_jit {

void runAndWait(uint32_t blocks);
void setTilingKey(uint64_t key);

}  // namespace ascend_jit

// Calling a kernel only records its arguments, as launch.h explains.
#define ICPU_RUN_KF(func, numBlocks, ...)    \
    do {                                     \
        func(__VA_ARGS__);                   \
        ::ascend_jit::runAndWait(numBlocks); \
    } while (false)

#define ICPU_SET_TILING_KEY(tilingKey) ::ascend_jit::setTilingKey(tilingKey)
