// What cxx/building/dialect.py turns a kernel and its <<<>>> launch into.
//
// A kernel's body moves into a local struct, so calling the kernel only records its arguments.
// The launch follows the call, and has Python run the body once for each core.
#pragma once

#include <limits>
#include <typeinfo>
#include <utility>

#include "ascend_jit/numbers.h"

// The linker defines these if any variable is __BLOCK_LOCAL__.
extern "C" {
extern char __start_ascend_jit_block_local[] __attribute__((weak, visibility("hidden")));
extern char __stop_ascend_jit_block_local[] __attribute__((weak, visibility("hidden")));
}

namespace ascend_jit {

// Python passes arguments in one block, where each starts on a multiple of 16 bytes.
template <typename... _Args>
constexpr size_t offsetOfArgument(size_t index)
{
    const size_t sizes[] = {sizeof(_Args)..., 0};
    size_t offset = 0;
    for (size_t earlier = 0; earlier < index; ++earlier) {
        offset += (sizes[earlier] + 15) / 16 * 16;
    }
    return offset;
}

template <typename... _Args, size_t... _Index>
void unpack(void (*function)(_Args...), char* block, std::index_sequence<_Index...> /*indices*/)
{
    function(*reinterpret_cast<std::decay_t<_Args>*>(
        block + offsetOfArgument<std::decay_t<_Args>...>(_Index))...);
    static_cast<void>(block);
}

template <typename... _Args>
void runWithBlock(void (*function)(), char* block)
{
    unpack(reinterpret_cast<void (*)(_Args...)>(function), block,
           std::index_sequence_for<_Args...>{});
}

template <typename _Tp>
constexpr const char* kindOfParameter()
{
    if constexpr (std::is_pointer_v<_Tp>) {
        return "pointer";
    } else if constexpr (std::is_enum_v<_Tp>) {
        return kindOfParameter<std::underlying_type_t<_Tp>>();
    } else if constexpr (std::is_same_v<_Tp, bool>) {
        return "bool";
    } else if constexpr (std::is_same_v<_Tp, double>) {
        return "float64";
    } else {
        return dtypeName<_Tp>() != nullptr ? dtypeName<_Tp>() : "struct";
    }
}

template <typename _Tp>
constexpr const char* elementOf()
{
    using Element = std::remove_cv_t<std::remove_pointer_t<_Tp>>;
    if constexpr (std::is_pointer_v<_Tp> &&
                  (std::is_arithmetic_v<Element> || std::is_same_v<Element, half> ||
                   std::is_same_v<Element, bfloat16_t>)) {
        return dtypeName<Element>() != nullptr ? dtypeName<Element>() : "";
    } else {
        return "";
    }
}

// A C++ function, as one that Python can call.
template <typename... _Args>
auto callable(void (*function)(_Args...))
{
    return computed([function](Message& message) {
        putCall(message, "Function", reinterpret_cast<uintptr_t>(&runWithBlock<_Args...>),
                reinterpret_cast<uintptr_t>(function),
                resultOf("Parameter", textOf(kindOfParameter<std::decay_t<_Args>>()),
                         sizeof(std::decay_t<_Args>), textOf(elementOf<std::decay_t<_Args>>()))...);
    });
}

// `_Holder` is the local struct. Its name tells a template's instances apart.
template <typename _Holder>
bool enrol()
{
    const auto blockLocals = reinterpret_cast<uintptr_t>(__start_ascend_jit_block_local);
    call("enrol_kernel", textOf(typeid(_Holder).name()), textOf(_Holder::ascendJitFacts()),
         callable(_Holder::ascendJitBody()), blockLocals,
         reinterpret_cast<uintptr_t>(__stop_ascend_jit_block_local) - blockLocals);
    return true;
}

// Each kernel makes itself known as its library loads.
template <typename _Holder>
struct Enrolled {
    static inline const bool done = enrol<_Holder>();
};

template <typename _Holder, typename... _Args>
void record(const _Args&... arguments)
{
    if (!Enrolled<_Holder>::done) {  // for a launch by a global's constructor
        enrol<_Holder>();
    }
    call("record_call", reinterpret_cast<uintptr_t>(_Holder::ascendJitBody()),
         Bytes{(const void*)&arguments, sizeof arguments}...);  // NOLINT: it drops __restrict
}

// The second argument is the size of dynamic UB, or in older programs a null pointer.
struct DynamicUb {
    DynamicUb(std::nullptr_t /*none*/ = nullptr) {}  // NOLINT: as the vendor's launch takes it
    template <typename _Tp, std::enable_if_t<std::is_integral_v<_Tp>, int> = 0>
    DynamicUb(_Tp size) : bytes(static_cast<uint64_t>(size))  // NOLINT
    {}
    template <typename _Tp>
    DynamicUb(_Tp* control) : bytes(reinterpret_cast<uintptr_t>(control))  // NOLINT
    {}
    uint64_t bytes = 0;
};

inline void launch(uint32_t blocks, DynamicUb dynamicUb = {}, void* stream = nullptr)
{
    call("launch_call", blocks, dynamicUb.bytes, reinterpret_cast<uintptr_t>(stream));
}

// The `b` of a declaration `T name = a % b;`. For zero it warns, and gives a number that divides.
// Enumerations come by value too, since a reference to a constant would need its capture.
template <typename _Tp, std::enable_if_t<std::is_scalar_v<_Tp>, int> = 0>
constexpr _Tp modulus(_Tp number)
{
    if constexpr (std::is_integral_v<_Tp>) {
        if (number == 0) {
            call("remainder_by_zero");
            return std::numeric_limits<_Tp>::max();
        }
    }
    return number;
}

template <typename _Tp, std::enable_if_t<!std::is_scalar_v<std::decay_t<_Tp>>, int> = 0>
constexpr _Tp&& modulus(_Tp&& other)
{
    return static_cast<_Tp&&>(other);
}

// For `cxx.load`: the kernel that this instance of a template is.
template <typename... _Args>
bool nameInstance(const char* name, void (*kernel)(_Args...))
{
    char block[offsetOfArgument<_Args...>(sizeof...(_Args)) + 1] __attribute__((aligned(16))) = {};
    unpack(kernel, block, std::index_sequence_for<_Args...>{});
    call("name_instance", textOf(name));
    return true;
}

}  // namespace ascend_jit
