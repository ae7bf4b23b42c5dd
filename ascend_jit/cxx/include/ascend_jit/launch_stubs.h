// What the aclrtlaunch_ headers, and the stubs behind them, need. cxx/building/stubs.py writes
// both.
#pragma once

#include <cstdint>
#include <type_traits>

#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel

namespace ascend_jit {

template <int _Fraction>
class Float16;

template <typename _Tp>
struct IsStruct : std::is_class<_Tp> {};

template <int _Fraction>
struct IsStruct<Float16<_Fraction>> : std::false_type {};

// What the host passes for a kernel's parameter: a struct by its address, and any pointer as void*.
// NOLINTBEGIN(modernize-*): a host may be C++11
template <typename _Tp, typename _Value = typename std::remove_reference<_Tp>::type>
using Passed = typename std::conditional<
    IsStruct<typename std::remove_cv<_Value>::type>::value, _Value*,
    typename std::conditional<std::is_pointer<_Value>::value, void*, _Value>::type>::type;
// NOLINTEND(modernize-*)

// It converts from and to every pointer.
struct AnyPointer {
    AnyPointer(const void* given) : address(const_cast<void*>(given)) {}  // NOLINT

    template <typename _Tp>
    operator _Tp*() const  // NOLINT
    {
        return static_cast<_Tp*>(address);
    }

    void* address;
};

// From what the host passed, back to the kernel's argument.

inline AnyPointer received(void* pointer) { return pointer; }

template <typename _Tp>
_Tp& received(_Tp* address)
{
    return *address;
}

template <typename _Tp>
_Tp received(_Tp number)
{
    return number;
}

}  // namespace ascend_jit
