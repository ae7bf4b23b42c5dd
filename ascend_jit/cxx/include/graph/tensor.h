// A tensor's shape, as the host's size and tiling functions take it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "graph/types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(std::vector<int64_t> extents) : extents_(std::move(extents)) {}

    size_t GetDimNum() const { return extents_.size(); }
    int64_t GetDim(size_t axis) const { return axis < extents_.size() ? extents_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return extents_; }

    int64_t GetShapeSize() const
    {
        int64_t size = extents_.empty() ? 0 : 1;
        for (const int64_t extent : extents_) {
            size *= extent;
        }
        return size;
    }

private:
    std::vector<int64_t> extents_;
};

}  // namespace ge
