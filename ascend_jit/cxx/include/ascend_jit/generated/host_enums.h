// Written by `make headers` from the Python declarations. Edit those, not this.
#pragma once
#include "ascend_jit/bridge.h"
namespace platform_ascendc {
enum class SocVersion : int32_t { ASCEND910 = 0, ASCEND910B = 1, ASCEND310P = 2, ASCEND310B = 3, ASCEND950 = 4, ASCEND910_95 = 4, ASCEND910_93 = 11, RESERVED_VERSION = 99999 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, platform_ascendc::SocVersion value_) { putCall(message_, "host.SocVersion", static_cast<int32_t>(value_)); } }
namespace platform_ascendc {
enum class CoreMemType : int32_t { L0_A = 0, L0_B = 1, L0_C = 2, L1 = 3, L2 = 4, UB = 5, HBM = 6, FB = 7, BT = 8 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, platform_ascendc::CoreMemType value_) { putCall(message_, "host.CoreMemType", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class TPosition : int32_t { GM = 0, A1 = 1, A2 = 2, B1 = 3, B2 = 4, C1 = 5, C2 = 6, CO1 = 7, CO2 = 8, VECIN = 9, VECOUT = 10, VECCALC = 11, LCM = 11, SPM = 12, SHM = 12, TSCM = 13, C2PIPE2GM = 14, C2PIPE2LOCAL = 15, MAX = 16 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::TPosition value_) { putCall(message_, "host.TPosition", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class CubeFormat : int32_t { ND = 0, ROW_MAJOR = 0, NZ = 1, ZN = 2, ZZ = 3, NN = 4, ND_ALIGN = 5, SCALAR = 6, VECTOR = 7, COLUMN_MAJOR = 8 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::CubeFormat value_) { putCall(message_, "host.CubeFormat", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class DataType : int32_t { DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_UINT8 = 4, DT_INT16 = 6, DT_UINT16 = 7, DT_UINT32 = 8, DT_INT64 = 9, DT_UINT64 = 10, DT_BF16 = 27, DT_INT4 = 29, DT_BFLOAT16 = 33 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::DataType value_) { putCall(message_, "host.DataType", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class DequantType : int32_t { SCALAR = 0, TENSOR = 1 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::DequantType value_) { putCall(message_, "host.DequantType", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class MatrixMadType : int32_t { NORMAL = 0, HF32 = 1, MXMODE = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::MatrixMadType value_) { putCall(message_, "host.MatrixMadType", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class MatrixTraverse : int32_t { NOSET = 0, FIRSTM = 1, FIRSTN = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::MatrixTraverse value_) { putCall(message_, "host.MatrixTraverse", static_cast<int32_t>(value_)); } }
namespace matmul_tiling {
enum class ScheduleType : int32_t { INNER_PRODUCT = 0, OUTER_PRODUCT = 1, N_BUFFER_33 = 2 };
}
namespace ascend_jit { template <decltype(nullptr) = nullptr> void put(Message& message_, matmul_tiling::ScheduleType value_) { putCall(message_, "host.ScheduleType", static_cast<int32_t>(value_)); } }
