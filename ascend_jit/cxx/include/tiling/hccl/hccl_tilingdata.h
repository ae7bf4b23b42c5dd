// The communication's part of the tiling data, for a struct from BEGIN_TILING_DATA_DEF.
#pragma once

#include "ascend_jit/hccl_tiling_data.h"
#include "register/tilingdata_base.h"

namespace optiling {

using ::Mc2CcTiling;
using ::Mc2InitTiling;

// The deprecated version 2. A kernel has plain structs of these names, so they get no twins.
#pragma push_macro("ASCEND_JIT_FIRST_VALUE")
#undef ASCEND_JIT_FIRST_VALUE
#define ASCEND_JIT_FIRST_VALUE(Type, name, count)

BEGIN_TILING_DATA_DEF(Mc2ServerCfg)
TILING_DATA_FIELD_DEF(uint32_t, version);
TILING_DATA_FIELD_DEF(uint8_t, debugMode);
TILING_DATA_FIELD_DEF(uint8_t, sendArgIndex);
TILING_DATA_FIELD_DEF(uint8_t, recvArgIndex);
TILING_DATA_FIELD_DEF(uint8_t, commOutArgIndex);
TILING_DATA_FIELD_DEF_ARR(uint8_t, 8, reserved);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Mc2HcommCfg)
TILING_DATA_FIELD_DEF(uint8_t, skipLocalRankCopy);
TILING_DATA_FIELD_DEF(uint8_t, skipBufferWindowCopy);
TILING_DATA_FIELD_DEF(uint8_t, stepSize);
TILING_DATA_FIELD_DEF_ARR(char, 13, reserved);
TILING_DATA_FIELD_DEF_ARR(char, 128, groupName);
TILING_DATA_FIELD_DEF_ARR(char, 128, algConfig);
TILING_DATA_FIELD_DEF(uint32_t, opType);
TILING_DATA_FIELD_DEF(uint32_t, reduceType);
END_TILING_DATA_DEF;

#pragma pop_macro("ASCEND_JIT_FIRST_VALUE")

}  // namespace optiling
