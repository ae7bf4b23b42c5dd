// The communication's part of the tiling data, as plain structs. Host code may include this file.
#pragma once

#include <cstdint>

namespace AscendC {
namespace tiling {

// Only Mc2CcTilingConfig fills these two. mc2/cc_tiling.py has their fields.

struct Mc2InitTiling {
    uint8_t reserved[64] = {};
};

struct Mc2CcTiling {
    uint8_t reserved[280] = {};
};

// The deprecated version 2, which goes with an Init that has no initTiling.

struct Mc2ServerCfg {
    uint32_t version = 0;
    uint8_t debugMode = 0;
    uint8_t sendArgIndex = 0;
    uint8_t recvArgIndex = 0;
    uint8_t commOutArgIndex = 0;
    uint8_t reserved[8] = {};
};

struct Mc2HcommCfg {
    uint8_t skipLocalRankCopy = 0;
    uint8_t skipBufferWindowCopy = 0;
    uint8_t stepSize = 0;
    char reserved[13] = {};
    char groupName[128] = {};
    char algConfig[128] = {};
    uint32_t opType = 0;
    uint32_t reduceType = 0;
};

}  // namespace tiling
}  // namespace AscendC

using AscendC::tiling::Mc2CcTiling;
using AscendC::tiling::Mc2HcommCfg;
using AscendC::tiling::Mc2InitTiling;
using AscendC::tiling::Mc2ServerCfg;
