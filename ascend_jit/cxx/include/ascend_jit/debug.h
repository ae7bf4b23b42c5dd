// printf, assert and DumpTensor. ASCENDC_DUMP=0 turns them off in kernels, as on a chip.
#pragma once

#include <cstdio>

#include "ascend_jit/tensors.h"

namespace ascend_jit {

#if defined(ASCENDC_DUMP) && ASCENDC_DUMP == 0
constexpr bool isDumping = false;
#else
constexpr bool isDumping = true;
#endif

// A value as C's printf takes it. Python's takes the same, with text in place of its address.
template <typename _Tp>
auto promoted(const _Tp& value)
{
    if constexpr (std::is_enum_v<_Tp>) {
        return +static_cast<std::underlying_type_t<_Tp>>(value);
    } else if constexpr (std::is_null_pointer_v<_Tp>) {
        return static_cast<void*>(value);
    } else {
        return +value;
    }
}

template <typename _Tp>
auto printable(_Tp value)
{
    if constexpr (std::is_convertible_v<_Tp, const char*>) {
        return computed([value](Message& message) { putCall(message, "text", textOf(value)); });
    } else if constexpr (std::is_pointer_v<_Tp>) {
        return reinterpret_cast<uintptr_t>(value);
    } else {
        return value;
    }
}

// It does not return.
template <typename... _Args>
void failAssert(const char* condition, const char* format = "", const _Args&... values)
{
    call("failed_assert", textOf(condition), printable(format), printable(promoted(values))...);
}

}  // namespace ascend_jit

template <typename... _Args>
int ascend_jit_printf(const char* format, const _Args&... values)
{
    using ascend_jit::printable, ascend_jit::promoted;
    if (ascend_jit::ascend_jit_core() == 0) {
        return std::printf(format, promoted(values)...);  // NOLINT: the host's own call
    }
    if (ascend_jit::isDumping) {
        ascend_jit::call("printf", printable(format), printable(promoted(values))...);
    }
    return 0;
}

// One name serves the host and kernels, in whichever namespace they look for it.
namespace std {
using ::ascend_jit_printf;
}
#define printf(...) ascend_jit_printf(__VA_ARGS__)
#define PRINTF(...) ascend_jit_printf(__VA_ARGS__)

#define ascendc_assert(condition, ...)                                            \
    ((condition) || (!::ascend_jit::isDumping && ::ascend_jit::ascend_jit_core()) \
         ? void()                                                                 \
         : ::ascend_jit::failAssert(#condition, ##__VA_ARGS__))
#include <cassert>

// The vendor's build for a chip drops these three. Like its build for a CPU, we check the asserts.
#ifdef ASCEND_JIT_DROP_ASSERTS  // for an operator's kernel whose conditions do not compile
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#else
#define ASSERT(condition) ascendc_assert(condition)
#define ASCENDC_ASSERT(condition, ...) ascendc_assert(condition)
#endif

#define KERNEL_LOG(...)

namespace AscendC {

using ::ascend_jit_printf;

inline void Trap() { ascend_jit::call("Trap"); }

}  // namespace AscendC

namespace ascend_jit {

template <typename _Tp>
void dumpAt(AscendC::TPosition position, _Tp* address, uint32_t desc, uint32_t size)
{
    using Plain = std::remove_cv_t<_Tp>;
    if (isDumping && position == AscendC::TPosition::GM) {
        AscendC::GlobalTensor<Plain> tensor;
        tensor.SetGlobalBuffer(const_cast<Plain*>(address));
        call("DumpTensor", tensor, desc, size);
    } else if (isDumping) {
        const auto place = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
        call("DumpTensor", AscendC::LocalTensor<Plain>(position, place, size), desc, size);
    }
}

}  // namespace ascend_jit

#define ASCEND_JIT_DUMP(name, position)                                          \
    template <typename _Tp>                                                      \
    void name(_Tp* input, uint32_t desc, uint32_t dumpSize)                      \
    {                                                                            \
        ascend_jit::dumpAt(AscendC::TPosition::position, input, desc, dumpSize); \
    }
ASCEND_JIT_DUMP(asc_dump_gm, GM)
ASCEND_JIT_DUMP(asc_dump_ubuf, VECCALC)
ASCEND_JIT_DUMP(asc_dump_l1buf, A1)
ASCEND_JIT_DUMP(asc_dump_cbuf, CO1)
#undef ASCEND_JIT_DUMP

template <typename _Tp>
void asc_dump(_Tp* input, uint32_t desc, uint32_t dumpSize)
{
    const auto position =
        ascend_jit::call<AscendC::TPosition>("position_at", reinterpret_cast<uintptr_t>(input));
    ascend_jit::dumpAt(position, input, desc, dumpSize);
}
