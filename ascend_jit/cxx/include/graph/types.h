// The graph's element types and formats, and the status of a host function.
#pragma once

#include <cstdint>

#include "ascend_jit/generated/graph_enums.h"

namespace ge {

using graphStatus = uint32_t;
using float32_t = float;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr int64_t UNKNOWN_DIM = -1;

inline int64_t GetSizeInBytes(int64_t elements, DataType type)
{
    return ascend_jit::call<int64_t>("contexts.size_in_bytes", elements, static_cast<int>(type));
}

inline int GetSizeByDataType(DataType type) { return static_cast<int>(GetSizeInBytes(1, type)); }

}  // namespace ge
