// The shape that a tensor may carry along.
#pragma once

#include "ascend_jit/generated/structs.h"

namespace AscendC {

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t dimensions, const uint32_t* extents, DataFormat format = DataFormat::ND)
        : ShapeInfo(dimensions, extents, dimensions, extents, format)
    {}
    ShapeInfo(uint8_t dimensions, const uint32_t* extents, uint8_t originalDimensions,
              const uint32_t* originalExtents, DataFormat format)
        : shapeDim(dimensions), originalShapeDim(originalDimensions), dataFormat(format)
    {
        for (int axis = 0; axis < maxDimensions; ++axis) {
            shape[axis] = axis < dimensions ? extents[axis] : 0;
            originalShape[axis] = axis < originalDimensions ? originalExtents[axis] : 0;
        }
    }

    static auto tupleOf(const uint32_t* all)
    {
        return ascend_jit::computed([all](ascend_jit::Message& message) {
            putCall(message, "tuple_of", all[0], all[1], all[2], all[3], all[4], all[5], all[6],
                    all[7]);
        });
    }

    friend void put(ascend_jit::Message& message, const ShapeInfo& info)
    {
        const ShapeInfo own = info;
        ascend_jit::putCall(message, "ShapeInfo", own.shapeDim, tupleOf(own.shape),
                            own.originalShapeDim, tupleOf(own.originalShape), own.dataFormat);
    }

    static constexpr int maxDimensions = 8;
    uint8_t shapeDim = 0;
    uint8_t originalShapeDim = 0;
    uint32_t shape[maxDimensions] = {};
    uint32_t originalShape[maxDimensions] = {};
    DataFormat dataFormat = DataFormat::ND;
};

}  // namespace AscendC

namespace ascend_jit {

struct KeptShape {
    uint64_t key = 0;
};

template <>
struct Reply<AscendC::ShapeInfo> {
    using Raw = AscendC::ShapeInfo;
    static const char* encoder() { return "shape_bytes"; }
    static Raw decode(const Raw& raw) { return raw; }
};

}  // namespace ascend_jit
