#pragma once

#include <cstdint>

struct Split {
    uint32_t each;    // a core's elements
    uint32_t stride;  // between two cores' first ones
};

constexpr int step = 1;
