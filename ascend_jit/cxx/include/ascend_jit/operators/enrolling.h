// How Python hears of the functions and tiling structs of an operator's host.
#pragma once

#include "ascend_jit/bridge.h"

namespace ascend_jit {

// Every function that Python calls on an operator's host takes one pointer, and returns a status.
inline void runHostFunction(void (*function)(), char* block)
{
    void* const* const words = reinterpret_cast<void* const*>(block);
    *static_cast<uint32_t*>(words[0]) = reinterpret_cast<uint32_t (*)(void*)>(function)(words[1]);
}

template <typename _Tp>
auto callableOnHost(uint32_t (*function)(_Tp*))
{
    return computed([function](Message& message) {
        putCall(message, "Function", reinterpret_cast<uintptr_t>(&runHostFunction),
                reinterpret_cast<uintptr_t>(function));
    });
}

template <typename _Tp>
bool enrolPart(const char* role, const char* owner, uint32_t (*function)(_Tp*))
{
    call("definitions.enrol", textOf(role), textOf(owner), callableOnHost(function));
    return true;
}

// A text that ends with the type's name. cxx/operators/layouts.py finds the type by this function.
template <typename _Tp>
const char* ascendJitStruct(const _Tp* /*none*/ = nullptr)
{
    return __PRETTY_FUNCTION__;
}

template <typename _Tp>
void noteWritten(const void* buffer)
{
    call("contexts.note_written", reinterpret_cast<uintptr_t>(buffer),
         textOf(ascendJitStruct<_Tp>()), sizeof(_Tp));
}

// While this is set, a struct from BEGIN_TILING_DATA_DEF tells of its fields as it is constructed.
inline bool& isDescribing()
{
    static bool flag = false;
    return flag;
}

// The first value of a field. `count` is 0 unless it is an array.
template <typename _Tp>
_Tp describedField(const char* owner, const char* name, size_t count)
{
    if (isDescribing()) {
        call("definitions.note_field", textOf(owner), textOf(name), textOf(ascendJitStruct<_Tp>()),
             count, std::is_class<_Tp>::value);
    }
    return _Tp{};
}

template <typename _Tp>
uint32_t describe(void* /*none*/)
{
    isDescribing() = true;
    const _Tp instance{};
    isDescribing() = false;
    call("definitions.note_struct", textOf(ascendJitStruct<_Tp>(&instance)));
    return 0;
}

}  // namespace ascend_jit

#define ASCEND_JIT_JOINED(first, second) first##second
#define ASCEND_JIT_NUMBERED(number) ASCEND_JIT_JOINED(ascendJitEnrolled, number)
#define ASCEND_JIT_UNIQUE ASCEND_JIT_NUMBERED(__COUNTER__) __attribute__((unused))
