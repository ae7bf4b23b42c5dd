// aclnn's own names for aclInit and aclFinalize.
#pragma once

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif
aclnnStatus aclnnInit(const char* configPath);
aclnnStatus aclnnFinalize(void);  // NOLINT: C includes this too
#ifdef __cplusplus
}
#endif
