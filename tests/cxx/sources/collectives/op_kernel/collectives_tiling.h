#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct CollectivesTiling {
    Mc2InitTiling init;
    AscendC::tiling::Mc2CcTiling gather, scatter, reduce, exchange, uneven;
    char scene[32];
};

// The deprecated version 1, with only the fields that take effect.
struct OldTiling {
    uint32_t preparePosition;
    uint8_t before[68], useBufferType, between[10], commAlg, after[6], hasCommOut, end[5];
    uint8_t padding[sizeof(CollectivesTiling) - 96 - 32];
    char scene[32];
};
