// Matmul, and REGIST_MATMUL_OBJ. ASCENDC_CUBE_ONLY counts only if it is defined before this file.
#pragma once

#include "ascend_jit/matmul.h"

namespace AscendC {

template <class _AType, class _BType, class _CType, class _BiasType = _CType,
          const auto& _Config = CFG_NORM, class _Callbacks = MatmulCallBackFunc<>,
          template <const auto&, typename...> class _Policy = Impl::Detail::MatmulPolicy>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<_AType, _BType, _CType, _BiasType, _Config, _Callbacks, _Policy>;

struct AscendJitCubeOnly;  // cxx/building/dialect.py looks for this name
#else
using Matmul = MatmulClient<_AType, _BType, _CType, _BiasType, _Config, _Callbacks, _Policy>;
#endif

}  // namespace AscendC

// The cores that do not run what follows return from the function that holds this.
#define REGIST_MATMUL_OBJ(...)                         \
    if (!::ascend_jit::registerObjects(__VA_ARGS__)) { \
        return;                                        \
    }
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
