#pragma once

#include <cstdint>

struct BlendTiling {
    int64_t count;
    float offset;
};
