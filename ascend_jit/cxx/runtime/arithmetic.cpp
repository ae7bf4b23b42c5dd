// Users' code is compiled with a few of UndefinedBehaviorSanitizer's checks, which call these.
#include "runtime.h"

using ascend_jit::call;
using ascend_jit::textOf;

namespace {

struct Operation {
    const char* file;
    uint32_t line;
    uint32_t column;
    const struct {
        uint16_t kind;
        uint16_t logBitsAndSign;
    } * type;
};

// The host's hashes and random numbers may well overflow.
void overflowed(const Operation* operation, uintptr_t left, const char* sign, uintptr_t right)
{
    const int bits = 1 << (operation->type->logBitsAndSign >> 1);
    if (ascend_jit::runningCore() != nullptr && bits <= 64) {
        call("integer_overflow", bits, left, textOf(sign), right);
    }
}

}  // namespace

extern "C" {

void __ubsan_handle_add_overflow(const Operation* operation, uintptr_t left, uintptr_t right)
{
    overflowed(operation, left, "+", right);
}

void __ubsan_handle_sub_overflow(const Operation* operation, uintptr_t left, uintptr_t right)
{
    overflowed(operation, left, "-", right);
}

void __ubsan_handle_mul_overflow(const Operation* operation, uintptr_t left, uintptr_t right)
{
    overflowed(operation, left, "*", right);
}

void __ubsan_handle_negate_overflow(const Operation* operation, uintptr_t value)
{
    overflowed(operation, 0, "-", value);
}

void __ubsan_handle_divrem_overflow(const Operation* /*operation*/, uintptr_t /*dividend*/,
                                    uintptr_t divisor)
{
    call("bad_division", divisor == 0);
}

void __ubsan_handle_missing_return(const void* /*place*/) { call("missing_return"); }
}
