// The argument picks a variation or a mistake.
#include <cstdio>
#include <string>

#include "acl/acl.h"

constexpr size_t count = 64, bytes = count * sizeof(float);

void show(const float* y)
{
    for (size_t index = 0; index < count; ++index) {
        std::printf("%g ", y[index]);
    }
    std::printf("%s\n", aclrtGetSocName());
}

#ifdef ASCENDC_CPU_DEBUG

#include "split.h"
#include "tikicpulib.h"

extern "C" __global__ __aicore__ void scale(GM_ADDR, __gm__ float*, half, GM_ADDR, Split);
extern "C" void mixed(uint8_t*, uint8_t*);
extern "C" void mixedAsItWas(uint8_t*) asm("mixed");
extern "C" void report(uint32_t*);

void run(const std::string& choice, Split split)
{
    auto* x = static_cast<float*>(AscendC::GmAlloc(bytes));
    auto* y = static_cast<float*>(AscendC::GmAlloc(bytes));
    auto* workspace = static_cast<uint8_t*>(AscendC::GmAlloc(bytes));
    if (choice == "short") {
        ICPU_RUN_KF(mixed, 1, static_cast<uint8_t*>(AscendC::GmAlloc(16 << 20)), nullptr);
    } else if (choice == "stale") {
        ICPU_RUN_KF(mixedAsItWas, 1, workspace);  // stale
    } else if (choice == "modes") {
        uint32_t number = 5;
        ICPU_RUN_KF(mixed, 1, static_cast<uint8_t*>(AscendC::GmAlloc((16 << 20) + 1)), nullptr);
        ICPU_RUN_KF(report, 1, &number);  // local
        ICPU_SET_TILING_KEY(7);
        AscendC::SetKernelMode(KernelMode::AIC_MODE);
        ICPU_RUN_KF(report, 1, reinterpret_cast<uint32_t*>(x));
        return;
    }
    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    for (int turn = 0; turn < 2; ++turn) {  // the host changes its input between launches
        for (size_t index = 0; index < count; ++index) {
            x[index] = static_cast<float>(index * turn);
        }
        ICPU_RUN_KF(scale, 2, reinterpret_cast<uint8_t*>(x), y, 2, workspace, split);  // run
    }
    show(y);
    AscendC::GmFree(x);
    if (choice == "freed") {
        show(x);  // freed
    }
    AscendC::GmFree(choice == "twice" ? x : y);
}

#else

#include "aclrtlaunch_clear.h"
#include "aclrtlaunch_mixed.h"
#include "aclrtlaunch_put.h"
#include "aclrtlaunch_scale.h"
#include "split.h"  // which may come after the headers that name its struct

void scaleAndPut(uint32_t blocks, void* stream, void* x, void* y, void* workspace, Split split);

void run(const std::string& choice, Split split)
{
    float values[count];
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (size_t index = 0; index < count; ++index) {
        values[index] = static_cast<float>(index);
    }
    void *x = nullptr, *y = nullptr, *workspace = nullptr;
    aclrtStream stream = nullptr;
    aclrtCreateStream(&stream);
    aclrtMalloc(&x, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&y, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&workspace, (16 << 20) + (choice == "short" ? 0 : bytes), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
    aclrtEvent start = nullptr, end = nullptr;
    aclrtCreateEvent(&start);
    aclrtCreateEvent(&end);
    aclrtRecordEvent(start, stream);
    if (choice == "wrapped") {
        scaleAndPut(2, stream, x, y, workspace, split);
        ACLRT_LAUNCH_KERNEL(put)<float, 2>(1, stream, y, 7, workspace, Split{1, 0});
        ACLRT_LAUNCH_KERNEL(mixed)(1, stream, workspace, nullptr);
    } else if (choice == "none") {
        ACLRT_LAUNCH_KERNEL(clear)(1, stream, y, nullptr);
    } else if (choice == "null") {
        ACLRT_LAUNCH_KERNEL(mixed)(1, stream, nullptr, nullptr);  // null
    } else {
        ACLRT_LAUNCH_KERNEL(scale)(2, stream, x, y, 2, workspace, &split);  // launch
    }
    if (choice != "unrecorded") {
        aclrtRecordEvent(end, stream);
    }
    aclrtSynchronizeStream(stream);
    float ms = 0;
    aclrtEventElapsedTime(&ms, start, end);  // time
    if (choice == "time") {
        std::printf("%f\n", ms);
    }
    aclrtMemcpy(values, bytes, y, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
    show(values);
}

#endif

int main(int argc, char** argv)
{
    const std::string choice = argc > 1 ? argv[1] : "";
    run(choice, {count / 2, choice == "far" ? 64U : 32U});
}
