#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, flag);
TILING_DATA_FIELD_DEF_ARR(int16_t, 3, shorts);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(InnerOp, Inner)

// Fields of odd sizes, so that the two sides must agree on padding.
BEGIN_TILING_DATA_DEF(EchoTiling)
TILING_DATA_FIELD_DEF(int8_t, fault);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(uint16_t, count);
TILING_DATA_FIELD_DEF_ARR(float, 24, facts);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Echo, EchoTiling)

BEGIN_TILING_DATA_DEF(EchoShortTiling)
TILING_DATA_FIELD_DEF(int64_t, only);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Echo_2, EchoShortTiling)

}  // namespace optiling
