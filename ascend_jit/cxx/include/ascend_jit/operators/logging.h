// The host's logs. A refusal's error shows the messages of the ERROR level, and the others are
// dropped, as a chip's log drops them by default.
#pragma once

#include <cstdarg>
#include <cstdio>

#include "graph/types.h"

namespace ascend_jit {

inline void logError(const char* format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    call("contexts.log_error", textOf(text));
}

inline void dropLog(const char* /*format*/, ...) {}

// cxx/building/dialect.py puts this around the value of each `return GRAPH_FAILED;`.
constexpr ge::graphStatus ascendJitRefusal(ge::graphStatus status, int line = __builtin_LINE(),
                                           const char* file = __builtin_FILE())
{
    if (!__builtin_is_constant_evaluated()) {
        call("contexts.note_refusal", textOf(file), line);
    }
    return status;
}

}  // namespace ascend_jit

#define ASC_CPU_LOG_ERROR(...) ::ascend_jit::logError(__VA_ARGS__)
#define ASC_CPU_LOG_WARNING(...) ::ascend_jit::dropLog(__VA_ARGS__)
#define ASC_CPU_LOG_INFO(...) ::ascend_jit::dropLog(__VA_ARGS__)
#define ASC_CPU_LOG_DEBUG(...) ::ascend_jit::dropLog(__VA_ARGS__)

// Many projects define these themselves. The first argument is a context, or an operator's name.
#ifndef OP_LOGE
#define OP_LOGE(node, ...) ::ascend_jit::logError(__VA_ARGS__)
#endif
#ifndef OP_LOGW
#define OP_LOGW(node, ...) ::ascend_jit::dropLog(__VA_ARGS__)
#endif
#ifndef OP_LOGI
#define OP_LOGI(node, ...) ::ascend_jit::dropLog(__VA_ARGS__)
#endif
#ifndef OP_LOGD
#define OP_LOGD(node, ...) ::ascend_jit::dropLog(__VA_ARGS__)
#endif
#ifndef OPS_CHECK_NULL_WITH_CONTEXT
#define OPS_CHECK_NULL_WITH_CONTEXT(context, pointer)    \
    if ((pointer) == nullptr) {                          \
        ::ascend_jit::logError("%s is null.", #pointer); \
        return ge::GRAPH_FAILED;                         \
    }
#endif
