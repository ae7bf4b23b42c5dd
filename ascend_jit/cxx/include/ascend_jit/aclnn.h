// What the functions that cxx/aclnn/sources.py generates call. cxx/aclnn/calls.py does the work.
#pragma once

#include "aclnn/acl_meta.h"
#include "ascend_jit/bridge.h"

namespace ascend_jit {

inline uintptr_t passed(const void* object) { return reinterpret_cast<uintptr_t>(object); }
inline int64_t passed(int64_t number) { return number; }
inline double passed(double number) { return number; }
inline bool passed(bool flag) { return flag; }

inline auto passed(char* text)
{
    return computed([text](Message& message) {
        text != nullptr ? put(message, textOf(text)) : put(message, nullptr);
    });
}

// `facts` say which operator this is, and which of its functions.
template <typename... _Args>
aclnnStatus firstStage(const char* facts, uint64_t* workspaceSize, aclOpExecutor** executor,
                       _Args... arguments)
{
    struct Outcome {
        int64_t status;
        uint64_t workspaceSize;
        aclOpExecutor* executor;
    };
    const auto outcome =
        call<Outcome>("aclnn.calls.first_stage", textOf(facts), passed(workspaceSize),
                      passed(executor), passed(arguments)...);
    if (outcome.status == ACLNN_SUCCESS) {
        *workspaceSize = outcome.workspaceSize;
        *executor = outcome.executor;
    }
    return static_cast<aclnnStatus>(outcome.status);
}

inline aclnnStatus secondStage(const char* name, void* workspace, uint64_t workspaceSize,
                               aclOpExecutor* executor, aclrtStream stream)
{
    call("aclnn.calls.second_stage", textOf(name), passed(workspace), workspaceSize,
         passed(executor), passed(stream));
    return ACLNN_SUCCESS;
}

}  // namespace ascend_jit
