// What the kernel of an operator's project has without including anything.
//
// cxx/operators/survey.py first reads the file with ASCEND_JIT_SURVEY, which leaves the keys, the
// kernel types and the registrations in the text. Each variant is then built with TILING_KEY_VAR
// and ASCEND_JIT_TILING_STRUCT defined.
#pragma once

#include "ascend_jit/generated/graph_macros.h"
#include "ascend_jit/operators/enrolling.h"
#include "kernel_tiling/kernel_tiling.h"

#define ASCENDC_TPL_KERNEL
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(first, second) (TILING_KEY_IS(first) || TILING_KEY_IS(second))
#define __tiling_data_ptr__

#ifndef ASCEND_JIT_SURVEY

namespace ascend_jit {

// Where the struct's bytes are, after a check of it against the one that the host wrote.
template <typename _Tp>
_Tp* tilingAt(const void* address, bool isDefault = false)
{
    call("reading.check_tiling", address, textOf(ascendJitStruct<_Tp>()), sizeof(_Tp), isDefault);
    return static_cast<_Tp*>(const_cast<void*>(address));
}

// A copy on the stack. No constructor runs, so a struct's default values do not count.
template <typename _Tp>
class TilingCopy {
public:
    explicit TilingCopy(const volatile void* address)
    {
        Message message;
        putCall(message, "reading.tiling_bytes", address, sizeof(_Tp));
        message.send(bytes_, sizeof bytes_);
    }

    _Tp& value() { return *reinterpret_cast<_Tp*>(bytes_); }

private:
    alignas(_Tp) alignas(8) char bytes_[sizeof(_Tp)];
};

// The vendor's pages pass the COPY_TILING macros a pointer, or else the member itself.
template <typename _Tp>
const volatile void* addressOfPart(const _Tp& part)
{
    if constexpr (std::is_pointer_v<_Tp>) {
        return part;
    } else {
        return &part;
    }
}

}  // namespace ascend_jit

#define ASCEND_JIT_COPY_TILING(name, address, ...)                         \
    ::ascend_jit::TilingCopy<__VA_ARGS__> ascendJitCopyFor##name(address); \
    auto& name = ascendJitCopyFor##name.value();

#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
    ASCEND_JIT_COPY_TILING(name, ::ascend_jit::tilingAt<Struct>(address), Struct)

#define GET_TILING_DATA_MEMBER(Struct, member, name, address)                      \
    ASCEND_JIT_COPY_TILING(name, &::ascend_jit::tilingAt<Struct>(address)->member, \
                           decltype(static_cast<Struct*>(nullptr)->member))

#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) \
    Struct* name = ::ascend_jit::tilingAt<Struct>(address);

#define COPY_TILING_WITH_STRUCT(Struct, source, name)                                             \
    ::ascend_jit::TilingCopy<Struct> ascendJitCopyFor##name(::ascend_jit::addressOfPart(source)); \
    const Struct* name = &ascendJitCopyFor##name.value();

#define COPY_TILING_WITH_ARRAY(Element, count, source, name)         \
    ::ascend_jit::TilingCopy<Element[count]> ascendJitCopyFor##name( \
        ::ascend_jit::addressOfPart(source));                        \
    const Element(*name)[count] = &ascendJitCopyFor##name.value();

#ifdef ASCEND_JIT_TILING_STRUCT
#define GET_TILING_DATA(name, address)                                                            \
    ASCEND_JIT_COPY_TILING(name, ::ascend_jit::tilingAt<ASCEND_JIT_TILING_STRUCT>(address, true), \
                           ASCEND_JIT_TILING_STRUCT)
#else
#define GET_TILING_DATA(name, address)                                                       \
    static_assert(false,                                                                     \
                  "The operator has no tiling struct. Name it with REGISTER_TILING_DEFAULT " \
                  "in the kernel, or with REGISTER_TILING_DATA_CLASS on the host.");
#endif

#define REGISTER_TILING_DEFAULT(...)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define KERNEL_TASK_TYPE(...)
#define KERNEL_TASK_TYPE_DEFAULT(...)

#endif
