// What a tiling function can ask about one of its call's communicators, by the name of its group.
#pragma once

#include "ascend_jit/bridge.h"
#include "hccl/hccl_types.h"

inline HcclResult HcomGetRankSize(const char* group, uint32_t* rankSize)
{
    if (group == nullptr || rankSize == nullptr) {
        return HCCL_E_PTR;
    }
    *rankSize = ascend_jit::call<uint32_t>("contexts.ask", ascend_jit::textOf("GetGroupRankSize"),
                                           ascend_jit::resultOf("text", ascend_jit::textOf(group)));
    return HCCL_SUCCESS;
}

// `flag` is not documented, and has no effect here.
inline HcclResult HcomGetRankSizeEx(const char* group, uint32_t* rankSize, uint32_t /*flag*/)
{
    return HcomGetRankSize(group, rankSize);
}
