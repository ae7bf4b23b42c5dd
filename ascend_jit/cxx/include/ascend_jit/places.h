// Where a LocalTensor lies, and the vendor's view of that: its `address_`.
#pragma once

#include "ascend_jit/generated/structs.h"

constexpr uint64_t ASC_UB_SIZE = AscendC::TOTAL_UB_SIZE - 256;
constexpr uint64_t ASC_L1_SIZE = 512 * 1024 - 256;
constexpr uint64_t ASC_L0A_SIZE = AscendC::TOTAL_L0A_SIZE;
constexpr uint64_t ASC_L0B_SIZE = AscendC::TOTAL_L0B_SIZE;
constexpr uint64_t ASC_L0C_SIZE = AscendC::TOTAL_L0C_SIZE;
constexpr uint64_t ASC_BT_SIZE = 1024;

namespace AscendC {

using TBufHandle = uint8_t*;
using TTagType = int32_t;

struct TBuffAddr {
    uint32_t dataLen = 0;
    uint32_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;

    friend void put(ascend_jit::Message& message, const TBuffAddr& address)
    {
        ascend_jit::putCall(message, "TBuffAddr", address.dataLen, address.bufferAddr, nullptr,
                            address.logicPos);
    }
};

constexpr Hardware GetPhyType(TPosition position)
{
    switch (position) {
        case TPosition::GM:
            return Hardware::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::SHM:
        case TPosition::TSCM:
            return Hardware::L1;
        case TPosition::A2:
            return Hardware::L0A;
        case TPosition::B2:
            return Hardware::L0B;
        case TPosition::C2:
            return Hardware::BIAS;
        case TPosition::CO1:
            return Hardware::L0C;
        case TPosition::C2PIPE2GM:
            return Hardware::FIXBUF;
        default:
            return Hardware::UB;
    }
}

}  // namespace AscendC

namespace ascend_jit {

struct LocalPlace {
    uint64_t key;  // of the Python pointer that it starts from
    uint64_t offset;
};

inline constexpr char dataLenField[] = "dataLen";
inline constexpr char bufferAddrField[] = "bufferAddr";
inline constexpr char logicPosField[] = "logicPos";

// One of TBuffAddr's fields, which Python works out from the place that it lies over.
template <typename _Tp, const char* _Name>
struct AddressField {
    operator uint32_t() const  // NOLINT: it stands for a number
    {
        return call<uint32_t>("address_field", dtypeOf<_Tp>(), place.key,
                              static_cast<int64_t>(place.offset), textOf(_Name));
    }

    template <typename _Number>
    void operator=(_Number&& value)  // NOLINT: as a number's
    {
        place = call<LocalPlace>("with_address_field", dtypeOf<_Tp>(), place.key,
                                 static_cast<int64_t>(place.offset), textOf(_Name),
                                 static_cast<uint32_t>(value));
    }

    void operator+=(uint32_t step) { *this = *this + step; }

    LocalPlace place;
};

template <typename _Tp>
union LocalAddress {
    operator AscendC::TBuffAddr() const  // NOLINT: the vendor's is one
    {
        return {dataLen, bufferAddr, nullptr, static_cast<uint8_t>(logicPos)};
    }

    LocalPlace place;
    AddressField<_Tp, dataLenField> dataLen;
    AddressField<_Tp, bufferAddrField> bufferAddr;
    AddressField<_Tp, logicPosField> logicPos;
};

}  // namespace ascend_jit
