// GlobalTensor and LocalTensor. Each is a place and an offset, which only a use has checked.
#pragma once

#include "ascend_jit/generated/structs.h"

namespace ascend_jit {

struct GlobalPlace {
    static constexpr int64_t unsized = -1;
    static constexpr int64_t unset = -2;
    uintptr_t origin = 0;
    int64_t size = unset;
    uint64_t offset = 0;
};

struct LocalPlace {
    uint64_t key = 0;  // of the Python pointer that it starts from
    uint64_t offset = 0;
};

template <AscendC::TPosition... _Positions>
void markCoresOf()
{
    using AscendC::TPosition;
    if constexpr (((_Positions == TPosition::VECIN || _Positions == TPosition::VECOUT ||
                    _Positions == TPosition::VECCALC) ||
                   ...)) {
        ascend_jit_uses_vectors();
    }
}

// The right side of `dst = src0 + src1`, which waits for its destination.
template <typename _Tensor>
struct Formula {
    const char* call;
    _Tensor left;
    _Tensor right;
};

}  // namespace ascend_jit

namespace AscendC {

template <typename _Tp>
class GlobalTensor {
public:
    using PrimType = _Tp;

    GlobalTensor() = default;
    explicit GlobalTensor(ascend_jit::GlobalPlace place) : address_(addressOf(place)), place_(place)
    {}

    void SetGlobalBuffer(_Tp* buffer)
    {
        *this = GlobalTensor({reinterpret_cast<uintptr_t>(buffer), Place::unsized, 0});
    }

    void SetGlobalBuffer(_Tp* buffer, uint64_t bufferSize)
    {
        SetGlobalBuffer(buffer);
        place_.size = bufferSize <= INT64_MAX ? static_cast<int64_t>(bufferSize) : Place::unsized;
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        Place moved = place();
        moved.offset += offset;
        return GlobalTensor(moved);
    }

    _Tp* GetPhyAddr(uint64_t offset = 0) const { return (*this)[offset].address_; }

    _Tp& operator()(uint64_t offset) const { return *GetPhyAddr(offset); }

#include "ascend_jit/generated/GlobalTensor.inc"

    friend void put(ascend_jit::Message& message, const GlobalTensor& tensor)
    {
        const Place place = tensor.place();
        ascend_jit::putCall(message, "global_tensor", ascend_jit::dtypeOf<_Tp>(), place.origin,
                            place.size, static_cast<int64_t>(place.offset));
    }

    _Tp* address_ = nullptr;  // callbacks assign to it, as the vendor's documents show

private:
    using Place = ascend_jit::GlobalPlace;

    static _Tp* addressOf(const Place& place)
    {
        const auto elements = static_cast<int64_t>(place.offset);
        const bool isPacked = std::is_same_v<_Tp, int4b_t>;
        return reinterpret_cast<_Tp*>(place.origin +
                                      (isPacked ? elements / 2 : elements * sizeof(_Tp)));
    }

    Place place() const
    {
        const Place assigned = {reinterpret_cast<uintptr_t>(address_), Place::unsized, 0};
        return address_ == addressOf(place_) ? place_ : assigned;
    }

    const GlobalTensor& self() const { return *this; }

    Place place_;
};

template <typename _Tp>
class LocalTensor {
public:
    using PrimType = _Tp;

    // What `tensor(index)` gives, since on-chip memory has no C++ address. As a temporary it stands
    // for the element. Once it has a name, as after `auto`, it is a copy of the value.
    class Element {
        struct None {};
        using Wide = std::conditional_t<std::is_class_v<_Tp>, float, None>;  // as a half converts

    public:
        Element(const LocalTensor& tensor, uint32_t index)
            : tensor_(tensor), index_(index), copy_(ascend_jit::call<_Tp>("glimpse", tensor, index))
        {}
        Element(const Element&) = default;

        // NOLINTBEGIN: they convert and assign as a reference does
        operator _Tp() && { return tensor_.GetValue(index_); }
        operator _Tp() const& { return copy_; }
        operator Wide() && { return tensor_.GetValue(index_); }
        operator Wide() const& { return copy_; }
        void operator=(_Tp value) && { tensor_.SetValue(index_, value); }
        void operator=(_Tp value) & { copy_ = value; }
        void operator=(Element&& other) &&
        {
            tensor_.SetValue(index_, other.tensor_.GetValue(other.index_));
        }
        void operator=(const Element& other) && { tensor_.SetValue(index_, other.copy_); }
        void operator=(const Element& other) & { copy_ = other.copy_; }
        // NOLINTEND

#define ASCEND_JIT_UPDATE(symbol)           \
    template <typename _Up>                 \
    void operator symbol##=(_Up value)&&    \
    {                                       \
        _Tp own = tensor_.GetValue(index_); \
        own symbol## = value;               \
        tensor_.SetValue(index_, own);      \
    }                                       \
    template <typename _Up>                 \
    void operator symbol##=(_Up value)&     \
    {                                       \
        copy_ symbol## = value;             \
    }
        ASCEND_JIT_UPDATE(+)
        ASCEND_JIT_UPDATE(-)
        ASCEND_JIT_UPDATE(*)
        ASCEND_JIT_UPDATE(/)
        ASCEND_JIT_UPDATE(|)
        ASCEND_JIT_UPDATE(&)
#undef ASCEND_JIT_UPDATE

    private:
        LocalTensor tensor_;
        uint32_t index_;
        _Tp copy_;
    };

    LocalTensor() = default;
    explicit LocalTensor(ascend_jit::LocalPlace place) : place_(place) {}

    // An on-chip address has 32 bits, so a negative offset works.
    LocalTensor operator[](uint32_t offset) const
    {
        return LocalTensor({place_.key, place_.offset + static_cast<int32_t>(offset)});
    }

    Element operator()(uint32_t offset) const { return {*this, offset}; }

    using Formula = ascend_jit::Formula<LocalTensor>;
    Formula operator+(const LocalTensor& right) const { return {"Add", *this, right}; }
    Formula operator-(const LocalTensor& right) const { return {"Sub", *this, right}; }
    Formula operator*(const LocalTensor& right) const { return {"Mul", *this, right}; }
    Formula operator/(const LocalTensor& right) const { return {"Div", *this, right}; }

    void operator=(const Formula& formula)  // NOLINT: the vendor's returns nothing
    {
        ascend_jit::call(formula.call, *this, formula.left, formula.right, GetSize());
    }

    void SetSize(uint32_t size) { *this = ascend_jit::call<LocalTensor>("resized", *this, size); }

#include "ascend_jit/generated/LocalTensor.inc"

    friend void put(ascend_jit::Message& message, const LocalTensor& tensor)
    {
        ascend_jit::putCall(message, "local_tensor", ascend_jit::dtypeOf<_Tp>(), tensor.place_.key,
                            static_cast<int64_t>(tensor.place_.offset));
    }

private:
    const LocalTensor& self() const { return *this; }

    ascend_jit::LocalPlace place_;
};

}  // namespace AscendC

namespace ascend_jit {

template <typename _Tp>
struct Reply<AscendC::GlobalTensor<_Tp>> {
    using Raw = GlobalPlace;
    static const char* encoder() { return "global_tensor_bytes"; }
    static auto decode(const Raw& raw) { return AscendC::GlobalTensor<_Tp>(raw); }
};

template <typename _Tp>
struct Reply<AscendC::LocalTensor<_Tp>> {
    using Raw = LocalPlace;
    static const char* encoder() { return "local_tensor_bytes"; }
    static auto decode(const Raw& raw) { return AscendC::LocalTensor<_Tp>(raw); }
};

// A vector call's mask of bits. Its second word exists only where a repeat has over 64 lanes.
template <typename... _Types>
auto maskOf(const uint64_t* words)
{
    return computed([words](Message& message) {
        if (((sizeof(_Types) < 4) && ...)) {
            putCall(message, "tuple_of", words[0], words[1]);
        } else {
            putCall(message, "tuple_of", words[0]);
        }
    });
}

}  // namespace ascend_jit
