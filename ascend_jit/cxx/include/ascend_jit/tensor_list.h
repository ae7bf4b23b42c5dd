// A list of tensors in global memory, as an operator's dynamic input arrives.
//
// It is words of 64 bits: the offset of the addresses, in bytes; a head and the extents for each
// tensor; and the addresses. A head has the rank in its low half. The first has the count in its
// high half, or else each has its own index there.
#pragma once

#include "ascend_jit/debug.h"

namespace AscendC {

template <typename _Tp>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    _Tp* GetDataPtr() const { return data_; }

    uint64_t GetShape(uint32_t offset) const
    {
        ascendc_assert(offset < rank_, "GetShape asks for axis %u of %u.", offset, rank_);
        return shape_[offset];
    }

    GlobalTensor<_Tp> GetDataObj() const
    {
        uint64_t size = sizeof(_Tp);  // the vendor's tensor has its bytes as its size
        for (uint32_t axis = 0; axis < rank_; ++axis) {
            size *= shape_[axis];
        }
        GlobalTensor<_Tp> tensor;
        tensor.SetGlobalBuffer(data_, size);
        return tensor;
    }

private:
    friend class ListTensorDesc;

    uint32_t rank_ = 0;
    uint32_t index_ = 0;
    uint64_t* shape_ = nullptr;
    _Tp* data_ = nullptr;
};

class ListTensorDesc {
    static constexpr uint32_t unchecked = 0xffffffff;

public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t length = unchecked,
                   uint32_t shapeSize = unchecked)  // NOLINT: the vendor's
    {
        Init(data, length, shapeSize);
    }

    void Init(void* data, uint32_t length = unchecked, uint32_t shapeSize = unchecked)
    {
        words_ = static_cast<const uint64_t*>(data);
        addresses_ = words_[0] / sizeof(uint64_t);
        rank_ = static_cast<uint32_t>(words_[1]);
        count_ = words_[1] >> 32;
        if (count_ == 0) {
            count_ = (words_[addresses_ - (rank_ == 0 ? 2 : rank_ + 1)] >> 32) + 1;
        }
        if (length != unchecked && shapeSize != unchecked) {
            const uint64_t bytes = (addresses_ + count_) * sizeof(uint64_t);
            ascendc_assert(count_ == shapeSize && bytes == length,
                           "The list has %u tensors in %u bytes.", count_, bytes);
        }
    }

    uint32_t GetSize() const { return count_; }

    template <typename _Tp>
    _Tp* GetDataPtr(uint32_t index) const
    {
        ascendc_assert(index < count_, "A list of %u tensors has no index %u.", count_, index);
        return reinterpret_cast<_Tp*>(words_[addresses_ + index]);
    }

    template <typename _Tp>
    void GetDesc(TensorDesc<_Tp>& desc, uint32_t index) const
    {
        ascendc_assert(desc.shape_ != nullptr, "Call SetShapeAddr before GetDesc.");
        desc.data_ = GetDataPtr<_Tp>(index);
        desc.rank_ = rank_;
        desc.index_ = index;
        for (uint32_t axis = 0; axis < rank_; ++axis) {
            desc.shape_[axis] = words_[2 + index * (rank_ + 1) + axis];
        }
    }

private:
    const uint64_t* words_ = nullptr;
    uint64_t addresses_ = 0;  // the word at which they start
    uint32_t rank_ = 0;
    uint32_t count_ = 0;
};

}  // namespace AscendC
