#pragma once

#include "tiling/hccl/hccl_tilingdata.h"
