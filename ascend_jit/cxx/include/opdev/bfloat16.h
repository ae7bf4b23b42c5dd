// The upper half of a float, for host code.
#pragma once

#include "ascend_jit/host_numbers.h"

namespace op {
using bfloat16 = ascend_jit::HostFloat16<7>;
}  // namespace op
