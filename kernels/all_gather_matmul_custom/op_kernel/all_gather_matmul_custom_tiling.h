// What the tiling function tells the kernel.
#pragma once

#include <cstdint>

#include "kernel_tiling/kernel_tiling.h"

struct AllGatherMatmulCustomTilingData {
    Mc2InitTiling mc2InitTiling;  // must come first
    Mc2CcTiling mc2CcTiling;
    TCubeTiling localTiling;  // one rank's whole block
    TCubeTiling tileTiling;   // one rank's piece of a tile
    TCubeTiling tailTiling;
    int64_t m, n, k;      // of one rank's x1 times its x2
    int64_t rows, width;  // of the gathered operand, as it is stored on one rank
    int64_t tileRows, tileNum, tailRows;
    int64_t biasBytes;  // of workspace, for a bfloat16 bias widened to float32
    bool hasBias;
    bool isTransA;
    bool isTransB;
    bool gathersX2;
    bool rowsAreK;  // then no product can start before the last slice arrives
    bool isGatherOut;
};
