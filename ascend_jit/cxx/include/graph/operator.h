// What the graph compiler's callbacks get. Projects define those, and nothing here calls them.
#pragma once

#include "graph/ascend_string.h"
#include "graph/tensor.h"

namespace ge {

class TensorDesc {
public:
    Shape GetShape() const { return shape_; }

private:
    Shape shape_;
};

class Operator {
public:
    Operator() = delete;  // only a graph has one
    TensorDesc GetInputDesc(uint32_t /*index*/) const { return {}; }
};

}  // namespace ge
