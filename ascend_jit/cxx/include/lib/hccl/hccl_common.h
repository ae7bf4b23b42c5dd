#pragma once

#include "ascend_jit/hccl_types.h"
