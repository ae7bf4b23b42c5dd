// With an argument, it reads device memory itself.
#include <cstdio>

#include "acl/acl.h"
#include "tiling/platform/platform_ascendc.h"

void launchAnswer(int32_t* out);

int main(int count, char** /*words*/)
{
    int32_t* device = nullptr;
    int32_t answer = 0;
    aclrtMalloc(reinterpret_cast<void**>(&device), sizeof answer, ACL_MEM_MALLOC_HUGE_FIRST);
    launchAnswer(device);
    aclrtSynchronizeDevice();
    aclrtMemcpy(&answer, sizeof answer, device, sizeof answer, ACL_MEMCPY_DEVICE_TO_HOST);
    const auto* platform = platform_ascendc::PlatformAscendCManager::GetInstance();
    std::printf("%d on %u cores\n", count > 1 ? *device : answer, platform->GetCoreNumAic());
}
