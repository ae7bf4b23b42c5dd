// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/bridge.h"
enum pipe_t : int32_t { PIPE_S = 0, PIPE_V = 1, PIPE_M = 2, PIPE_MTE1 = 3, PIPE_MTE2 = 4, PIPE_MTE3 = 5, PIPE_ALL = 6, PIPE_FIX = 10 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::pipe_t value_) { putCall(message_, "Pipe", static_cast<int32_t>(value_)); } }
enum QuantMode_t : int32_t { NoQuant = 0, F322F16 = 1, F322BF16 = 2, DEQF16 = 3, VDEQF16 = 4, QF322B8_PRE = 5, VQF322B8_PRE = 6, REQ8 = 7, VREQ8 = 8 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::QuantMode_t value_) { putCall(message_, "QuantMode_t", static_cast<int32_t>(value_)); } }
enum KernelMetaType : int32_t { KERNEL_TYPE_AIV_ONLY = 0, KERNEL_TYPE_AIC_ONLY = 1, KERNEL_TYPE_MIX_AIV_1_0 = 2, KERNEL_TYPE_MIX_AIC_1_0 = 3, KERNEL_TYPE_MIX_AIC_1_1 = 4, KERNEL_TYPE_MIX_AIC_1_2 = 5 };
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, ::KernelMetaType value_) { putCall(message_, "KernelMetaType", static_cast<int32_t>(value_)); } }
