// TensorTrait, which stands for a tensor's element type and may add its position and layout.
#pragma once

#include "ascend_jit/std.h"
#include "ascend_jit/tensors.h"

namespace AscendC {

template <typename _Tp, TPosition _Position = TPosition::GM,
          typename _Layout = Layout<Shape<>, Stride<>>>
struct TensorTrait {
    using LiteType = _Tp;
    using LiteLayoutType = _Layout;
    static constexpr TPosition tPos = _Position;

    constexpr TensorTrait(const _Layout& layout = {}) : layout_(layout) {}  // NOLINT: the vendor's

    constexpr _Layout& GetLayout() { return layout_; }
    constexpr const _Layout& GetLayout() const { return layout_; }
    constexpr void SetLayout(const _Layout& layout) { layout_ = layout; }

private:
    _Layout layout_;
};

template <typename _Tp, TPosition _Position, typename _Layout>
constexpr auto MakeTensorTrait(const _Layout& layout)
{
    return TensorTrait<_Tp, _Position, _Layout>(layout);
}

template <typename _Tp>
struct is_tensorTrait : std::false_type {};
template <typename _Tp, TPosition _Position, typename _Layout>
struct is_tensorTrait<TensorTrait<_Tp, _Position, _Layout>> : std::true_type {};

template <typename _Tp, TPosition _Position, typename _Layout>
class GlobalTensor<TensorTrait<_Tp, _Position, _Layout>> : public GlobalTensor<_Tp> {
public:
    GlobalTensor operator[](uint64_t offset) const
    {
        return {GlobalTensor<_Tp>::operator[](offset)};
    }
};

template <typename _Tp, TPosition _Position, typename _Layout>
class LocalTensor<TensorTrait<_Tp, _Position, _Layout>> : public LocalTensor<_Tp> {
public:
    using LocalTensor<_Tp>::LocalTensor;
    LocalTensor() = default;

    explicit LocalTensor(uint32_t addr) : LocalTensor<_Tp>(_Position, addr, volume()) {}

    LocalTensor operator[](uint32_t offset) const
    {
        return LocalTensor(LocalTensor<_Tp>::operator[](offset).address_.place);
    }

private:
    static constexpr uint32_t volume()
    {
        constexpr uint32_t elements = ascend_jit::volumeOf(_Layout().GetShape());
        static_assert(elements != 0, "Give the TensorTrait a shape of Std::Int constants.");
        return elements;
    }
};

}  // namespace AscendC

namespace ascend_jit {

template <typename _Tp, AscendC::TPosition _Position, typename _Layout>
struct Primitive<AscendC::TensorTrait<_Tp, _Position, _Layout>> {
    using type = _Tp;
};

}  // namespace ascend_jit
