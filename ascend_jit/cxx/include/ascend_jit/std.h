// AscendC::Std, which is a part of the standard library under another name; and layouts.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "ascend_jit/numbers.h"

namespace AscendC {
namespace Std {

using std::forward, std::get, std::make_tuple, std::move, std::tuple, std::tuple_element;
using std::index_sequence, std::integer_sequence, std::make_index_sequence;
using std::tuple_size, std::tuple_size_v;

using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;

using std::is_array, std::is_base_of, std::is_const, std::is_convertible, std::is_integral;
using std::is_array_v, std::is_base_of_v, std::is_const_v, std::is_convertible_v;
using std::is_integral_v, std::is_pointer_v, std::is_reference_v, std::is_same_v, std::is_void_v;
using std::is_pointer, std::is_reference, std::is_same, std::is_void;

using std::add_const, std::add_cv, std::add_pointer, std::add_volatile;
using std::add_const_t, std::add_cv_t, std::add_pointer_t, std::add_volatile_t;
using std::add_lvalue_reference, std::add_rvalue_reference;
using std::add_lvalue_reference_t, std::add_rvalue_reference_t;
using std::remove_const, std::remove_cv, std::remove_pointer, std::remove_reference;
using std::remove_const_t, std::remove_cv_t, std::remove_pointer_t, std::remove_reference_t;
using std::remove_volatile, std::remove_volatile_t;

template <typename _Tp>
struct is_floating_point
    : bool_constant<std::is_floating_point_v<_Tp> || is_same_v<remove_cv_t<_Tp>, half>> {};

template <typename _Tp>
constexpr bool is_floating_point_v = is_floating_point<_Tp>::value;

template <size_t _Value>
using Int = integral_constant<size_t, _Value>;

template <typename _Tp, typename... _Choices>
constexpr bool is_one_of_v = (is_same_v<_Tp, _Choices> || ...);

// By value, so that an element of global memory is read once, which keeps a scan of it fast.
template <typename _Tp, typename _Up>
constexpr auto min(_Tp left, _Up right)
{
    return left < right ? left : right;
}

template <typename _Tp, typename _Up>
constexpr auto max(_Tp left, _Up right)
{
    return left > right ? left : right;
}

}  // namespace Std

template <typename _Tp, typename _Up>
using IsSameType = std::is_same<_Tp, _Up>;

template <bool _IsFirst, typename _First, typename _Second>
using Conditional = std::conditional<_IsFirst, _First, _Second>;

template <typename _Tp, typename... _Choices>
constexpr bool SupportType()
{
    return Std::is_one_of_v<_Tp, _Choices...>;
}

template <typename _Tp>
struct SizeOfBits {
    static constexpr uint32_t value = std::is_same_v<_Tp, int4b_t> ? 4 : 8 * sizeof(_Tp);
};

template <typename... _Parts>
using Shape = std::tuple<_Parts...>;
template <typename... _Parts>
using Stride = std::tuple<_Parts...>;
template <typename... _Parts>
using Coord = std::tuple<_Parts...>;

template <typename... _Parts>
constexpr Shape<_Parts...> MakeShape(const _Parts&... parts)
{
    return {parts...};
}

template <typename... _Parts>
constexpr Stride<_Parts...> MakeStride(const _Parts&... parts)
{
    return {parts...};
}

template <typename... _Parts>
constexpr Coord<_Parts...> MakeCoord(const _Parts&... parts)
{
    return {parts...};
}

}  // namespace AscendC

namespace ascend_jit {

template <typename _Tp>
inline constexpr bool isTuple = false;
template <typename... _Parts>
inline constexpr bool isTuple<std::tuple<_Parts...>> = true;

template <typename _Shape>
constexpr auto volumeOf(const _Shape& shape)
{
    if constexpr (isTuple<_Shape>) {
        return std::apply([](const auto&... parts) { return (volumeOf(parts) * ...); }, shape);
    } else {
        return +shape;
    }
}

// The index from axis `_Axis` on. One number for several axes runs along the first of them first.
template <size_t _Axis = 0, typename _Coord, typename _Shape, typename _Stride>
constexpr auto indexOf(const _Coord& coord, const _Shape& shape, const _Stride& stride)
{
    if constexpr (!isTuple<_Shape>) {
        return coord * stride;
    } else {
        const auto& extent = std::get<_Axis>(shape);
        const auto& step = std::get<_Axis>(stride);
        constexpr bool isLast = _Axis + 1 == std::tuple_size_v<_Shape>;
        if constexpr (isTuple<_Coord> && isLast) {
            return indexOf(std::get<_Axis>(coord), extent, step);
        } else if constexpr (isTuple<_Coord>) {
            return indexOf(std::get<_Axis>(coord), extent, step) +
                   indexOf<_Axis + 1>(coord, shape, stride);
        } else if constexpr (isLast) {
            return indexOf(coord, extent, step);
        } else {
            return indexOf(coord % volumeOf(extent), extent, step) +
                   indexOf<_Axis + 1>(coord / volumeOf(extent), shape, stride);
        }
    }
}

}  // namespace ascend_jit

namespace AscendC {

template <typename _Shape, typename _Stride>
class Layout {
public:
    constexpr Layout(const _Shape& shape = {}, const _Stride& stride = {})  // NOLINT: the vendor's
        : shape_(shape), stride_(stride)
    {}

    constexpr const Layout& layout() const { return *this; }
    constexpr const _Shape& GetShape() const { return shape_; }
    constexpr const _Stride& GetStride() const { return stride_; }

    template <typename _Coord>
    constexpr auto operator()(const _Coord& coord) const
    {
        return ascend_jit::indexOf(coord, shape_, stride_);
    }

private:
    _Shape shape_;
    _Stride stride_;
};

template <typename _Tp>
struct is_layout : std::false_type {};
template <typename _Shape, typename _Stride>
struct is_layout<Layout<_Shape, _Stride>> : std::true_type {};

template <typename _Shape, typename _Stride>
constexpr auto MakeLayout(const _Shape& shape, const _Stride& stride)
{
    return Layout<_Shape, _Stride>(shape, stride);
}

template <typename _Coord, typename _Shape, typename _Stride>
constexpr auto Crd2Idx(const _Coord& coord, const _Shape& shape, const _Stride& stride)
{
    return ascend_jit::indexOf(coord, shape, stride);
}

template <typename _Coord, typename _Shape, typename _Stride>
constexpr auto Crd2Idx(const _Coord& coord, const Layout<_Shape, _Stride>& layout)
{
    return layout(coord);
}

}  // namespace AscendC
