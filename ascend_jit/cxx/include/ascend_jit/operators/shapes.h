// The shapes, tensors and lists that an operator's host functions read. Python lays them out, in
// cxx/operators/records.py.
#pragma once

#include <initializer_list>

#include "ascend_jit/bridge.h"
#include "graph/types.h"

namespace gert {

class Shape {
public:
    Shape() = default;

    Shape(std::initializer_list<int64_t> extents)
    {
        for (const int64_t extent : extents) {
            AppendDim(extent);
        }
    }

    size_t GetDimNum() const { return count_; }
    bool IsScalar() const { return count_ == 0; }
    void SetScalar() { count_ = 0; }
    void SetDimNum(size_t count) { count_ = count == 0 ? 0 : checked(count - 1) + 1; }

    int64_t GetDim(size_t axis) const
    {
        if (axis >= count_) {
            ascend_jit::call("contexts.missing_axis", axis, count_);
        }
        return axis < capacity ? extents_[axis] : 0;
    }

    void SetDim(size_t axis, int64_t extent)
    {
        extents_[checked(axis)] = extent;
        count_ = axis < count_ ? count_ : axis + 1;
    }

    Shape& AppendDim(int64_t extent)
    {
        SetDim(count_, extent);
        return *this;
    }

    int64_t& operator[](size_t axis) { return extents_[checked(axis)]; }

    const int64_t& operator[](size_t axis) const
    {
        GetDim(axis);  // for its warning
        return extents_[checked(axis)];
    }

    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (size_t axis = 0; axis < count_; ++axis) {
            size *= extents_[axis];
        }
        return size;
    }

    bool operator==(const Shape& other) const
    {
        bool isEqual = count_ == other.count_;
        for (size_t axis = 0; axis < count_; ++axis) {
            isEqual = isEqual && extents_[axis] == other.extents_[axis];
        }
        return isEqual;
    }

    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    static constexpr size_t capacity = 25;

    static size_t checked(size_t axis)
    {
        if (axis >= capacity) {
            ascend_jit::call("contexts.too_many_axes", axis);
        }
        return axis;
    }

    size_t count_ = 0;
    int64_t extents_[capacity] = {};
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(std::initializer_list<int64_t> origin, std::initializer_list<int64_t> storage)
        : origin_(origin), storage_(storage)
    {}

    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }

private:
    Shape origin_;
    Shape storage_;
};

class StorageFormat {
public:
    ge::Format GetStorageFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_; }

private:
    ge::Format format_ = ge::FORMAT_ND;
};

class Tensor {
public:
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetOriginShape().GetShapeSize(); }
    ge::DataType GetDataType() const { return type_; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }
    ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }

    // Null, unless the input has ValueDepend.
    void* GetAddr() const { return values_; }

    template <typename _Tp>
    _Tp* GetData() const
    {
        return static_cast<_Tp*>(values_);
    }

private:
    StorageShape shape_;
    StorageFormat format_;
    ge::DataType type_ = ge::DT_UNDEFINED;
    void* values_ = nullptr;
};

using CompileTimeTensorDesc = Tensor;

// A list attribute.
class ContinuousVector {
public:
    size_t GetSize() const { return size_; }
    const void* GetData() const { return elements_; }

private:
    size_t size_ = 0;
    const void* elements_ = nullptr;
};

template <typename _Tp>
class TypedContinuousVector : public ContinuousVector {
public:
    const _Tp* GetData() const { return static_cast<const _Tp*>(ContinuousVector::GetData()); }
};

class ContinuousVectorVector {
public:
    size_t GetSize() const { return size_; }
    const ContinuousVector* Get(size_t index) const
    {
        return index < size_ ? &lists_[index] : nullptr;
    }

private:
    size_t size_ = 0;
    const ContinuousVector* lists_ = nullptr;
};

}  // namespace gert
