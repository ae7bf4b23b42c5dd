#pragma once

#include "ascend_jit/matmul.h"
