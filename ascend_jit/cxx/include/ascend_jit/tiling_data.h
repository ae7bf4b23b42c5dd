// The macros that define a host's own tiling struct, laid out as Python's TilingData is.
#pragma once

#include <algorithm>
#include <cstring>

#include "ascend_jit/bridge.h"

namespace ascend_jit {

// The padding to 8 bytes need not fit: programs size the buffer by the kernel's own struct.
inline void saveTiling(void* buffer, size_t capacity, const void* fields, size_t size)
{
    call("require_struct_room", capacity, size);
    std::memcpy(buffer, fields, std::min(capacity, size));
}

}  // namespace ascend_jit

#define BEGIN_TILING_DATA_DEF(Name)                                         \
    class alignas(8) Name {                                                 \
    public:                                                                 \
        size_t GetDataSize() const { return sizeof *this; }                 \
        void SaveToBuffer(void* buffer_, size_t capacity_) const            \
        {                                                                   \
            ascend_jit::saveTiling(buffer_, capacity_, this, sizeof *this); \
        }

#define TILING_DATA_FIELD_DEF(Type, name)              \
    void set_##name(Type value_) { name##_ = value_; } \
    Type get_##name() const { return name##_; }        \
    Type name##_{};

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                 \
    void set_##name(const Type* values_) { std::copy_n(values_, (count), name##_); } \
    Type* get_##name() { return name##_; }                                           \
    Type name##_[count]{};

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) alignas(8) Type name;

#define END_TILING_DATA_DEF }

// Only an operator's project looks a struct up by the operator's name.
#define REGISTER_TILING_DATA_CLASS(Operator, Name)
