// The calls of tikicpulib.h, as calls of cxx/running/cpu_debug.py.
#include "runtime.h"
#include "tikicpulib.h"

void* AscendC::GmAlloc(size_t size)
{
    const auto address = ascend_jit::call<uintptr_t>("cpu_debug.allocate", size);
    ascend_jit::shareWithHost(address, size);
    return reinterpret_cast<void*>(address);
}

void AscendC::GmFree(void* ptr)
{
    ascend_jit::call("cpu_debug.free", reinterpret_cast<uintptr_t>(ptr));
    ascend_jit::shareWithHost(reinterpret_cast<uintptr_t>(ptr), 0);
}

void AscendC::SetKernelMode(KernelMode mode)
{
    ascend_jit::call("cpu_debug.set_kernel_mode", static_cast<int>(mode));
}

void ascend_jit::setTilingKey(uint64_t key) { call("cpu_debug.set_tiling_key", key); }

void ascend_jit::runAndWait(uint32_t blocks, size_t argumentCount)
{
    call("cpu_debug.run_and_wait", blocks, argumentCount);
}
