// GlobalTensor and LocalTensor. Each is a place and an offset, which only a use has checked.
#pragma once

#include "ascend_jit/places.h"
#include "ascend_jit/shapes.h"

namespace ascend_jit {

struct GlobalPlace {
    static constexpr int64_t unsized = -1;
    static constexpr int64_t unset = -2;
    uintptr_t origin = 0;
    int64_t size = unset;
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

template <typename _Tp>
constexpr Offset offsetOf(uint64_t elements)
{
    return {elements,
            std::is_same_v<std::remove_cv_t<_Tp>, AscendC::int4b_t> ? 4 : 8 * sizeof(_Tp)};
}

// Each step along int4 goes by whole bytes. An odd one leaves the lowest bit set, for the warning.
template <typename _Tp, typename _Count>
constexpr _Count stepped(_Count offset, _Count step)
{
    const _Count odd = std::is_same_v<_Tp, AscendC::int4b_t> ? 1 : 0;
    return ((offset & ~odd) + (step & ~odd)) | ((offset | step) & odd);
}

template <typename _Tp>
constexpr uint32_t bytesIn(uint32_t elements)
{
    return std::is_same_v<_Tp, AscendC::int4b_t> ? elements / 2 : elements * sizeof(_Tp);
}

// The right side of `dst = src0 + src1`, which waits for its destination.
template <typename _Tensor>
struct Formula {
    const char* call;
    _Tensor left;
    _Tensor right;
    uint32_t lanesPerElement = 1;  // And and Or work on 16 bits
};

// Likewise for `dst = src0 < src1`, whose destination has a type of its own.
template <typename _Tensor>
struct Comparison {
    AscendC::CMPMODE mode;
    _Tensor left;
    _Tensor right;
};

}  // namespace ascend_jit

namespace AscendC {

template <typename _Tp>
using PrimT = ascend_jit::Same<_Tp>;

template <typename _Tp>
class GlobalTensor {
public:
    using PrimType = _Tp;

    GlobalTensor() = default;
    explicit GlobalTensor(ascend_jit::GlobalPlace place) : address_(addressOf(place)), place_(place)
    {}

    void SetGlobalBuffer(_Tp* buffer)
    {
        place_ = {reinterpret_cast<uintptr_t>(buffer), Place::unsized, 0};
        address_ = buffer;
    }

    void SetGlobalBuffer(_Tp* buffer, uint64_t bufferSize)
    {
        SetGlobalBuffer(buffer);
        place_.size = bufferSize <= INT64_MAX ? static_cast<int64_t>(bufferSize) : Place::unsized;
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        Place moved = place();
        moved.offset = ascend_jit::stepped<_Tp, decltype(moved.offset)>(moved.offset, offset);
        GlobalTensor tensor(moved);
        tensor.shape_ = shape_;
        return tensor;
    }

    _Tp* GetPhyAddr(uint64_t offset = 0) const { return (*this)[offset].address_; }

    _Tp& operator()(uint64_t offset) const { return *GetPhyAddr(offset); }

    template <CacheRwMode _Accesses = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        ascend_jit::call(".SetL2CacheHint rwMode", *this, mode, _Accesses);
    }

    void SetShapeInfo(const ShapeInfo& shapeInfo)
    {
        shape_ = ascend_jit::call<ascend_jit::KeptShape>("keep_shape", shapeInfo);
    }

    ShapeInfo GetShapeInfo() const
    {
        return shape_.key == 0 ? ShapeInfo() : ascend_jit::call<ShapeInfo>("kept", shape_.key);
    }

#include "ascend_jit/generated/GlobalTensor.inc"

    friend void put(ascend_jit::Message& message, const GlobalTensor& tensor)
    {
        const Place place = tensor.place();
        ascend_jit::putCall(message, "global_tensor", ascend_jit::dtypeOf<_Tp>(), place.origin,
                            place.size, ascend_jit::offsetOf<_Tp>(place.offset));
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
    ascend_jit::KeptShape shape_;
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
            : tensor_(tensor),
              index_(index),
              copy_(ascend_jit::call<_Tp>("glimpse", tensor, index,
                                          reinterpret_cast<uint64_t>(&isJunk_)))
        {}
        Element(const Element&) = default;

        // NOLINTBEGIN: they convert and assign as a reference does
        operator _Tp() && { return tensor_.GetValue(index_); }
        operator _Tp() const& { return used(); }
        operator Wide() && { return tensor_.GetValue(index_); }
        operator Wide() const& { return used(); }
        void operator=(_Tp value) && { tensor_.SetValue(index_, value); }
        void operator=(_Tp value) & { copy_ = value, isJunk_ = false; }
        void operator=(Element&& other) &&
        {
            tensor_.SetValue(index_, other.tensor_.GetValue(other.index_));
        }
        void operator=(const Element& other) && { tensor_.SetValue(index_, other.used()); }
        void operator=(const Element& other) & { copy_ = other.copy_, isJunk_ = other.isJunk_; }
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
        ASCEND_JIT_UPDATE(%)
        ASCEND_JIT_UPDATE(<<)
        ASCEND_JIT_UPDATE(>>)
        ASCEND_JIT_UPDATE(^)
        ASCEND_JIT_UPDATE(|)
        ASCEND_JIT_UPDATE(&)
#undef ASCEND_JIT_UPDATE

        _Tp operator++() && { return step(1) + 1; }
        _Tp operator--() && { return step(-1) - 1; }
        _Tp operator++(int) && { return step(1); }
        _Tp operator--(int) && { return step(-1); }
        _Tp& operator++() & { return used(), ++copy_; }
        _Tp& operator--() & { return used(), --copy_; }
        _Tp operator++(int) & { return used(), copy_++; }
        _Tp operator--(int) & { return used(), copy_--; }

    private:
        _Tp used() const
        {
            if (isJunk_) {
                ascend_jit::call<void>("use_glimpsed_junk");
            }
            return copy_;
        }

        _Tp step(int amount) const
        {
            const _Tp before = tensor_.GetValue(index_);
            tensor_.SetValue(index_, before + amount);
            return before;
        }

        LocalTensor tensor_;
        uint32_t index_;
        bool isJunk_ = false;  // before the copy, whose making may set it
        _Tp copy_;
    };

    LocalTensor() = default;
    explicit LocalTensor(ascend_jit::LocalPlace place) : address_{place} {}

    LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize)
        : LocalTensor(ascend_jit::call<LocalTensor>("LocalTensor", ascend_jit::dtypeOf<_Tp>(), pos,
                                                    addr, tileSize))
    {}

    // An on-chip address has 32 bits, so a negative offset works.
    LocalTensor operator[](uint32_t offset) const
    {
        ascend_jit::LocalPlace moved = address_.place;
        moved.offset = ascend_jit::stepped<_Tp, decltype(moved.offset)>(
            moved.offset, static_cast<int32_t>(offset));
        return LocalTensor(moved);
    }

    Element operator()(uint32_t offset) const { return {*this, offset}; }

    using Formula = ascend_jit::Formula<LocalTensor>;
    Formula operator+(const LocalTensor& right) const { return {"Add", *this, right}; }
    Formula operator-(const LocalTensor& right) const { return {"Sub", *this, right}; }
    Formula operator*(const LocalTensor& right) const { return {"Mul", *this, right}; }
    Formula operator/(const LocalTensor& right) const { return {"Div", *this, right}; }
    Formula operator&(const LocalTensor& right) const { return bitwise("And", right); }
    Formula operator|(const LocalTensor& right) const { return bitwise("Or", right); }

    void operator=(const Formula& formula)  // NOLINT: the vendor's returns nothing
    {
        ascend_jit::ascend_jit_uses_vectors();
        ascend_jit::call(formula.call, *this, formula.left, formula.right,
                         GetSize() * formula.lanesPerElement);
    }

    using Comparison = ascend_jit::Comparison<LocalTensor>;
    Comparison operator<(const LocalTensor& right) const { return {CMPMODE::LT, *this, right}; }
    Comparison operator>(const LocalTensor& right) const { return {CMPMODE::GT, *this, right}; }
    Comparison operator<=(const LocalTensor& right) const { return {CMPMODE::LE, *this, right}; }
    Comparison operator>=(const LocalTensor& right) const { return {CMPMODE::GE, *this, right}; }
    Comparison operator==(const LocalTensor& right) const { return {CMPMODE::EQ, *this, right}; }
    Comparison operator!=(const LocalTensor& right) const { return {CMPMODE::NE, *this, right}; }

    template <typename _Source>
    void operator=(const ascend_jit::Comparison<_Source>& test)  // NOLINT: likewise
    {
        ascend_jit::ascend_jit_uses_vectors();
        ascend_jit::call("Compare", *this, test.left, test.right, test.mode, test.left.GetSize());
    }

    // For a program that names the value's type.
    template <typename _Up>
    void SetValue(uint32_t index, ascend_jit::Same<_Up> value) const
    {
        SetValue(index, static_cast<_Tp>(value));
    }

    void SetSize(uint32_t size) { change("SetSize", size); }
    void SetBufferLen(uint32_t dataLen) { change("SetBufferLen", dataLen); }
    void SetShapeInfo(const ShapeInfo& shapeInfo) { change("SetShapeInfo", shapeInfo); }
    ShapeInfo GetShapeInfo() const { return ascend_jit::call<ShapeInfo>(".GetShapeInfo", *this); }
    void SetAddr(const TBuffAddr& address) { change("SetAddr", address); }

    template <typename _Up>
    void SetAddr(const ascend_jit::LocalAddress<_Up>& address)
    {
        SetAddrWithOffset(LocalTensor<_Up>(address.place), 0);
    }

    template <typename _Up>
    void SetAddrWithOffset(const LocalTensor<_Up>& src, uint32_t offset)
    {
        change("SetAddrWithOffset", src, offset);
    }

    // Older programs set the position before or after this.
    void InitBuffer(uint32_t bufferOffset, uint32_t bufferSize)
    {
        address_.bufferAddr = bufferOffset;
        address_.dataLen = ascend_jit::bytesIn<_Tp>(bufferSize);
    }

#include "ascend_jit/generated/LocalTensor.inc"

    friend void put(ascend_jit::Message& message, const LocalTensor& tensor)
    {
        ascend_jit::putCall(message, "local_tensor", ascend_jit::dtypeOf<_Tp>(),
                            tensor.address_.place.key,
                            ascend_jit::offsetOf<_Tp>(tensor.address_.place.offset));
    }

    ascend_jit::LocalAddress<_Tp> address_{};

private:
    const LocalTensor& self() const { return *this; }

    Formula bitwise(const char* call, const LocalTensor& right) const
    {
        return {call, *this, right, sizeof(_Tp) == 4 ? 2U : 1U};
    }

    template <typename... _Args>
    void change(const char* method, const _Args&... arguments)
    {
        *this = ascend_jit::call<LocalTensor>("changed", *this, ascend_jit::textOf(method),
                                              arguments...);
    }
};

template <Hardware _Memory = Hardware::UB>
class LocalMemAllocator {
    static_assert(_Memory != Hardware::GM && _Memory != Hardware::MAX, "Use an on-chip memory.");

    static constexpr TPosition positions[8] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                               TPosition::A2, TPosition::B2,       TPosition::CO1,
                                               TPosition::C2, TPosition::C2PIPE2GM};

public:
    uint32_t GetCurAddr() const { return head_; }

    template <TPosition _Position, typename _Tp>
    LocalTensor<_Tp> Alloc(uint32_t tileSize)
    {
        static_assert(GetPhyType(_Position) == _Memory, "The position is in another memory.");
        const LocalTensor<_Tp> tensor(_Position, head_, tileSize);
        head_ += ascend_jit::bytesIn<PrimT<_Tp>>(tileSize);
        return tensor;
    }

    template <typename _Tp>
    LocalTensor<_Tp> Alloc(uint32_t tileSize)
    {
        return Alloc<positions[static_cast<int>(_Memory)], _Tp>(tileSize);
    }

    template <TPosition _Position, typename _Tp, uint32_t _Size>
    LocalTensor<_Tp> Alloc()
    {
        return Alloc<_Position, _Tp>(_Size);
    }

    template <typename _Tp, uint32_t _Size>
    LocalTensor<_Tp> Alloc()
    {
        return Alloc<_Tp>(_Size);
    }

    template <typename _Trait>
    LocalTensor<_Trait> Alloc()
    {
        return Alloc<_Trait::tPos, _Trait>(LocalTensor<_Trait>(head_).GetSize());
    }

private:
    uint32_t head_ = 0;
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
        if (((sizeof(Same<_Types>) < 4) && ...)) {
            putCall(message, "tuple_of", words[0], words[1]);
        } else {
            putCall(message, "tuple_of", words[0]);
        }
    });
}

}  // namespace ascend_jit
