#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct SpillTiling {
    TCubeTiling cube;
    uint16_t rows;   // to copy from each tile, of which 20 are real
    uint16_t extra;  // elements to copy after the five real ones
    bool fills;      // the spare rows and elements with real data
};
