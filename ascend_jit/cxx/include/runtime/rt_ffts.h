// The older way to get the address that aclrtGetHardwareSyncAddr gives.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t rtError_t;  // NOLINT: C includes this too
static const rtError_t RT_ERROR_NONE = 0;

// No memory is at the address, so its length is 0.
rtError_t rtGetC2cCtrlAddr(uint64_t* addr, uint32_t* len);

#ifdef __cplusplus
}
#endif
