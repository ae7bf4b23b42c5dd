// The host's floats of 16 bits: other types than a kernel's, with the same bits and arithmetic.
#pragma once

#include <cmath>
#include <cstdint>

#include "ascend_jit/numbers.h"

namespace ascend_jit {

template <int _Fraction>
struct HostFloat16 : Float16<_Fraction> {
    constexpr HostFloat16() : Float16<_Fraction>(0) {}

    template <typename _Tp, std::enable_if_t<std::is_convertible<_Tp, double>::value, int> = 0>
    constexpr HostFloat16(const _Tp& number)  // NOLINT: it converts as a built-in type does
        : Float16<_Fraction>(static_cast<double>(number))
    {
        static_assert(!std::is_same<_Tp, uint16_t>::value,
                      "Making this from a uint16_t is not emulated, since that could be a number "
                      "or its bits. Cast it to float, or copy the bits with memcpy.");
    }
};

}  // namespace ascend_jit
