// The vector calls whose C++ is not generated.
#pragma once

#include "ascend_jit/generated/calls.h"
