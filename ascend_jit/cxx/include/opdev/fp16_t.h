// IEEE half precision, for host code.
#pragma once

#include "ascend_jit/host_numbers.h"

namespace op {
using fp16_t = ascend_jit::HostFloat16<10>;
}  // namespace op
