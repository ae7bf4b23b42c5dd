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

template <typename... _Args>
char (&oneMoreThan(const _Args&...))[sizeof...(_Args) + 1];  // NOLINT: only for sizeof

void runAndWait(uint32_t blocks, size_t argumentCount);
void setTilingKey(uint64_t key);

}  // namespace ascend_jit

// Calling a kernel only records its arguments, as launch.h explains. They are counted, since
// nothing else compares the host's `extern "C"` declaration with the kernel.
#define ICPU_RUN_KF(func, numBlocks, ...)                                                       \
    do {                                                                                        \
        func(__VA_ARGS__);                                                                      \
        ::ascend_jit::runAndWait(numBlocks, sizeof ::ascend_jit::oneMoreThan(__VA_ARGS__) - 1); \
    } while (false)

#define ICPU_SET_TILING_KEY(tilingKey) ::ascend_jit::setTilingKey(tilingKey)
