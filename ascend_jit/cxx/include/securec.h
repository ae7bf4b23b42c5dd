// The bounds-checked copies that CANN's programs use. Each returns EOK, EINVAL or ERANGE.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define EOK 0
typedef int errno_t;  // NOLINT: C includes this too

#ifdef __cplusplus
extern "C" {
#endif
errno_t memcpy_s(void* target, size_t room, const void* source, size_t size);
errno_t memset_s(void* target, size_t room, int byte, size_t size);
#ifdef __cplusplus
}
#endif
