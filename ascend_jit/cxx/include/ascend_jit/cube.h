// The cube's calls whose C++ is not generated.
#pragma once

#include "ascend_jit/generated/calls.h"

namespace AscendC {

constexpr int32_t PAD_SIZE = 4;
using LoadData2dParams = LoadData2DParams;

template <typename _Tp>
struct LoadData3DParamsV2 {
    constexpr LoadData3DParamsV2() = default;
    constexpr LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], uint16_t height, uint16_t width,
                                 uint16_t channels, uint16_t columns, uint16_t rows,
                                 uint16_t firstColumn, uint16_t firstRow, uint8_t stepW,
                                 uint8_t stepH, uint8_t tapsW, uint8_t tapsH, uint8_t dilationW,
                                 uint8_t dilationH, bool isTransposed, bool hasSmallK, _Tp padding,
                                 bool isWide = false, bool isTall = false, bool isRight = false)
        : padList{pads[0], pads[1], pads[2], pads[3]},
          l1H(height),
          l1W(width),
          channelSize(channels),
          kExtension(columns),
          mExtension(rows),
          kStartPt(firstColumn),
          mStartPt(firstRow),
          strideW(stepW),
          strideH(stepH),
          filterW(tapsW),
          filterH(tapsH),
          dilationFilterW(dilationW),
          dilationFilterH(dilationH),
          enTranspose(isTransposed),
          enSmallK(hasSmallK),
          padValue(padding),
          filterSizeW(isWide),
          filterSizeH(isTall),
          fMatrixCtrl(isRight)
    {}

    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0;
    uint16_t kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1;
    uint8_t dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    _Tp padValue{};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;

    friend void put(ascend_jit::Message& message, const LoadData3DParamsV2& own)
    {
        const uint8_t* const pads = own.padList;
        ascend_jit::putCall(message, "LoadData3DParamsV2",
                            ascend_jit::resultOf("tuple_of", pads[0], pads[1], pads[2], pads[3]),
                            own.l1H, own.l1W, own.channelSize, own.kExtension, own.mExtension,
                            own.kStartPt, own.mStartPt, own.strideW, own.strideH, own.filterW,
                            own.filterH, own.dilationFilterW, own.dilationFilterH, own.enTranspose,
                            own.enSmallK, own.padValue, own.filterSizeW, own.filterSizeH,
                            own.fMatrixCtrl);
    }
};

inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG{};

template <typename _Tp, const IsResetLoad3dConfig& _Config = IS_RESER_LOAD3D_DEFAULT_CONFIG,
          typename _Up = _Tp>
void LoadData(const LocalTensor<_Tp>& target, const LocalTensor<_Tp>& source,
              const LoadData3DParamsV2<_Up>& params)
{
    static_assert(std::is_same_v<_Tp, _Up>, "LoadData3DParamsV2 must have the tensors' type.");
    ascend_jit::ascend_jit_uses_cube();
    ascend_jit::call("LoadData defaultConfig", target, source, params, _Config);
}

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE],
                       const FmatrixMode& mode)
{
    ascend_jit::call("SetFmatrix", height, width,
                     ascend_jit::resultOf("tuple_of", pads[0], pads[1], pads[2], pads[3]), mode);
}

inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE])
{
    SetFmatrix(height, width, pads, FmatrixMode::FMATRIX_LEFT);
}

template <typename _Tp>
void SetLoadDataPaddingValue(const _Tp value)
{
    ascend_jit::call("SetLoadDataPaddingValue", value, ascend_jit::dtypeOf<_Tp>());
}

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool isToUb = false)  // NOLINT: as the vendor's
        : format(layout), isToUB(isToUb)
    {}
    CO2Layout format;
    bool isToUB;
};

inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

}  // namespace AscendC

namespace ascend_jit {

template <const AscendC::FixpipeConfig& _Config, typename... _Args>
void fixpipe(const _Args&... arguments)
{
    static_assert(!_Config.isToUB, "Only the Ascend 950 has a Fixpipe to UB.");
    ascend_jit_uses_cube();
    call("Fixpipe config", arguments..., _Config.format);
}

}  // namespace ascend_jit

namespace AscendC {

#define ASCEND_JIT_FIXPIPE(Tensor)                                                      \
    template <typename _Tp, typename _Up, const FixpipeConfig& _Config = CFG_ROW_MAJOR> \
    void Fixpipe(const Tensor<_Tp>& target, const LocalTensor<_Up>& source,             \
                 const FixpipeParamsV220& params)                                       \
    {                                                                                   \
        ascend_jit::fixpipe<_Config>(target, source, params);                           \
    }                                                                                   \
    template <typename _Tp, typename _Up, const FixpipeConfig& _Config = CFG_ROW_MAJOR, \
              typename _Vp = uint64_t>                                                  \
    void Fixpipe(const Tensor<_Tp>& target, const LocalTensor<_Up>& source,             \
                 const LocalTensor<_Vp>& scales, const FixpipeParamsV220& params)       \
    {                                                                                   \
        ascend_jit::fixpipe<_Config>(target, source, scales, params);                   \
    }
ASCEND_JIT_FIXPIPE(GlobalTensor)
ASCEND_JIT_FIXPIPE(LocalTensor)
#undef ASCEND_JIT_FIXPIPE

}  // namespace AscendC
