#pragma once

#include "tiling/hccl/hccl_tiling.h"
