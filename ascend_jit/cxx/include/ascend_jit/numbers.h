// The element types that C++ lacks, and the names that Python has for all of them.
#pragma once

#include "ascend_jit/bridge.h"

namespace ascend_jit {

// A float of 16 bits. It is a struct because compilers differ in their own such types.
template <int _Fraction>
class Float16 {
public:
    Float16() = default;

// g++ would not report a plain copy to or from a call, as in `*out = f(*in)`. These change how a
// number is passed, so a host's file must follow the kernels' compiler.
#if defined(ASCEND_JIT_KERNELS_BY_GCC) ? ASCEND_JIT_KERNELS_BY_GCC : !defined(__clang__)
    constexpr Float16(const Float16& other) : bits_(other.bits_) {}
    constexpr Float16& operator=(const Float16& other)
    {
        bits_ = other.bits_;
        return *this;
    }
#endif

    template <typename _Tp, std::enable_if_t<std::is_arithmetic<_Tp>::value, int> = 0>
    constexpr Float16(_Tp number) : bits_(rounded(static_cast<double>(number)))  // NOLINT
    {}

    template <int _Other>
    constexpr explicit Float16(Float16<_Other> number) : Float16(static_cast<float>(number))
    {}

    constexpr operator float() const  // NOLINT: it converts as a built-in type does
    {
        const int exponent = (bits_ & infinity) >> _Fraction;
        const int fraction = bits_ & (one - 1);
        float size = 0;
        if ((bits_ & infinity) == infinity) {
            size = fraction == 0 ? __builtin_inff() : __builtin_nanf("");
        } else if (exponent == 0) {
            size = static_cast<float>(fraction * powerOfTwo(1 - bias - _Fraction));
        } else {
            size = static_cast<float>((one + fraction) * powerOfTwo(exponent - bias - _Fraction));
        }
        return (bits_ & sign) != 0 ? -size : size;
    }

    constexpr Float16 operator-() const { return -static_cast<float>(*this); }
    constexpr Float16& operator+=(double other) { return *this = *this + other; }
    constexpr Float16& operator-=(double other) { return *this = *this - other; }
    constexpr Float16& operator*=(double other) { return *this = *this * other; }
    constexpr Float16& operator/=(double other) { return *this = *this / other; }

private:
    static constexpr int sign = 0x8000;
    static constexpr int one = 1 << _Fraction;
    static constexpr int infinity = sign - one;
    static constexpr int bias = (1 << (14 - _Fraction)) - 1;

    static constexpr double powerOfTwo(int power)
    {
        return __builtin_bit_cast(double, static_cast<uint64_t>(1023 + power) << 52);
    }

    // To nearest, and ties to even.
    static constexpr uint16_t rounded(double number)
    {
        const auto wide = __builtin_bit_cast(uint64_t, number);
        const int itsSign = static_cast<int>(wide >> 48) & sign;
        const int power = static_cast<int>(wide >> 52 & 0x7ff) - 1023;
        if (power > bias) {
            const bool isNan = power == 1024 && wide << 12 != 0;
            return static_cast<uint16_t>(itsSign | infinity | (isNan ? one / 2 : 0));
        }
        const int exponent = power + bias > 1 ? power + bias : 1;
        const double size = itsSign != 0 ? -number : number;
        const double steps = size * powerOfTwo(bias + _Fraction - exponent);
        int whole = static_cast<int>(steps);
        if (steps - whole > 0.5 || (steps - whole == 0.5 && whole % 2 == 1)) {
            ++whole;
        }
        return static_cast<uint16_t>(itsSign | ((exponent - 1) * one + whole));
    }

    uint16_t bits_;
};

// Two of one type give that type. With any other number, one converts to float.
#define ASCEND_JIT_ARITHMETIC(symbol)                                       \
    template <int _Fraction>                                                \
    constexpr Float16<_Fraction> operator symbol(Float16<_Fraction> left,   \
                                                 Float16<_Fraction> right)  \
    {                                                                       \
        return static_cast<double>(left) symbol static_cast<double>(right); \
    }
ASCEND_JIT_ARITHMETIC(+)
ASCEND_JIT_ARITHMETIC(-)
ASCEND_JIT_ARITHMETIC(*)
ASCEND_JIT_ARITHMETIC(/)
#undef ASCEND_JIT_ARITHMETIC

template <int _Fraction>
void put(Message& message, Float16<_Fraction> number)
{
    put(message, static_cast<double>(number));
}

template <int _Fraction>
struct Reply<Float16<_Fraction>> {
    using Raw = double;
    static const char* encoder() { return "real_bytes"; }
    static Float16<_Fraction> decode(Raw raw) { return raw; }
};

// In a tensor, two of these share a byte.
struct Int4 {
    // NOLINTBEGIN: it converts as a number does
    constexpr Int4(int value = 0) : storage(static_cast<uint8_t>(value & 15)) {}
    constexpr operator int8_t() const { return static_cast<int8_t>((storage ^ 8) - 8); }
    // NOLINTEND
    uint8_t storage;
};

inline void put(Message& message, Int4 number) { put(message, static_cast<int8_t>(number)); }

template <>
struct Reply<Int4> {
    using Raw = int64_t;
    static const char* encoder() { return "integer_bytes"; }
    static Int4 decode(Raw raw) { return static_cast<int>(raw); }
};

// Null for a type that no tensor may have.
template <typename _Tp>
constexpr const char* dtypeName()
{
    using Plain = std::remove_cv_t<_Tp>;
    if (std::is_integral<Plain>::value) {
        const char* const withSign[] = {"int8", "int16", nullptr, "int32", "int64"};
        const char* const without[] = {"uint8", "uint16", nullptr, "uint32", "uint64"};
        const size_t index = sizeof(Plain) == 8 ? 4 : (sizeof(Plain) - 1) % 4;
        return std::is_signed<Plain>::value ? withSign[index] : without[index];
    }
    if (std::is_same<Plain, Float16<10>>::value) {
        return "float16";
    }
    if (std::is_same<Plain, Float16<7>>::value) {
        return "bfloat16";
    }
    if (std::is_same<Plain, Int4>::value) {
        return "int4";
    }
    if (std::is_same<Plain, double>::value) {
        return "float64";
    }
    return std::is_same<Plain, float>::value ? "float32" : nullptr;
}

template <typename _Tp>
Name dtypeOf()
{
    constexpr const char* name = dtypeName<Same<_Tp>>();
    static_assert(name != nullptr, "A tensor of this element type is not emulated.");
    return {name};
}

}  // namespace ascend_jit

using half = ascend_jit::Float16<10>;
using bfloat16_t = ascend_jit::Float16<7>;
using int4b_t = ascend_jit::Int4;

namespace AscendC {
using ::bfloat16_t;
using ::half;
using ::int4b_t;
}  // namespace AscendC
