#pragma once

#include "graph/ascend_string.h"
#include "tiling/tiling_api.h"
