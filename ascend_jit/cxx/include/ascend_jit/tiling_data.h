// The macros that define a host's own tiling struct, laid out as Python's TilingData is.
#pragma once

#include <algorithm>
#include <cstring>

#include "ascend_jit/operators/enrolling.h"

namespace ascend_jit {

// The padding to 8 bytes need not fit: programs size the buffer by the kernel's own struct.
inline void saveTiling(void* buffer, size_t capacity, const void* fields, size_t size)
{
    call("require_struct_room", capacity, size);
    std::memcpy(buffer, fields, std::min(capacity, size));
}

}  // namespace ascend_jit

// Only an operator's project looks a struct up by the operator's name, to give the kernel its twin.
#ifdef ASCEND_JIT_OPERATOR_HOST
#define ASCEND_JIT_FIRST_VALUE(Type, name, count) \
    ascend_jit::describedField<Type>(ascend_jit::ascendJitStruct(this), #name, count)
#define ASCEND_JIT_NOTE_SAVED(Name, buffer) ascend_jit::noteWritten<Name>(buffer)
#define REGISTER_TILING_DATA_CLASS(Operator, Name) \
    static const bool ASCEND_JIT_UNIQUE =          \
        ::ascend_jit::enrolPart("TilingData", #Operator, &::ascend_jit::describe<Name>);
#else
#define ASCEND_JIT_FIRST_VALUE(Type, name, count)
#define ASCEND_JIT_NOTE_SAVED(Name, buffer)
#define REGISTER_TILING_DATA_CLASS(Operator, Name)
#endif

#define BEGIN_TILING_DATA_DEF(Name)                                         \
    class alignas(8) Name {                                                 \
    public:                                                                 \
        size_t GetDataSize() const { return sizeof *this; }                 \
        void SaveToBuffer(void* buffer_, size_t capacity_) const            \
        {                                                                   \
            ASCEND_JIT_NOTE_SAVED(Name, buffer_);                           \
            ascend_jit::saveTiling(buffer_, capacity_, this, sizeof *this); \
        }

#define TILING_DATA_FIELD_DEF(Type, name)                  \
    void set_##name(Type value) { this->name##_ = value; } \
    Type get_##name() const { return name##_; }            \
    Type name##_{ASCEND_JIT_FIRST_VALUE(Type, name, 0)};

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                     \
    void set_##name(const Type* values) { std::copy_n(values, (count), this->name##_); } \
    Type* get_##name() { return name##_; }                                               \
    Type name##_[count]{ASCEND_JIT_FIRST_VALUE(Type, name, count)};

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    alignas(8) Type name{ASCEND_JIT_FIRST_VALUE(Type, name, 0)};

#define END_TILING_DATA_DEF }
