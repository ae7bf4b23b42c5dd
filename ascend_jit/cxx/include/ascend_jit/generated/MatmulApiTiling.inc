// Written by `make headers` from the Python declarations. Edit those, not this.
int32_t EnableBias(bool isBiasIn_ = false) const { return ascend_jit::call<int32_t>(".EnableBias", this->self(), isBiasIn_); }
bool EnableL1BankConflictOptimise() const { return ascend_jit::call<bool>(".EnableL1BankConflictOptimise", this->self()); }
int32_t GetBaseK() const { return ascend_jit::call<int32_t>(".GetBaseK", this->self()); }
int32_t GetBaseM() const { return ascend_jit::call<int32_t>(".GetBaseM", this->self()); }
int32_t GetBaseN() const { return ascend_jit::call<int32_t>(".GetBaseN", this->self()); }
int32_t SetALayout(int32_t b_, int32_t s_, int32_t n_, int32_t g_, int32_t d_) const { return ascend_jit::call<int32_t>(".SetALayout", this->self(), b_, s_, n_, g_, d_); }
int32_t SetAType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, matmul_tiling::DataType dataType_, bool isTrans_ = false) const { return ascend_jit::call<int32_t>(".SetAType", this->self(), pos_, type_, dataType_, isTrans_); }
int32_t SetBLayout(int32_t b_, int32_t s_, int32_t n_, int32_t g_, int32_t d_) const { return ascend_jit::call<int32_t>(".SetBLayout", this->self(), b_, s_, n_, g_, d_); }
int32_t SetBType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, matmul_tiling::DataType dataType_, bool isTrans_ = false) const { return ascend_jit::call<int32_t>(".SetBType", this->self(), pos_, type_, dataType_, isTrans_); }
int32_t SetBatchInfoForNormal(int32_t batchA_, int32_t batchB_, int32_t m_, int32_t n_, int32_t k_) const { return ascend_jit::call<int32_t>(".SetBatchInfoForNormal", this->self(), batchA_, batchB_, m_, n_, k_); }
int32_t SetBatchNum(int32_t batch_) const { return ascend_jit::call<int32_t>(".SetBatchNum", this->self(), batch_); }
int32_t SetBias(bool isBiasIn_ = false) const { return ascend_jit::call<int32_t>(".SetBias", this->self(), isBiasIn_); }
int32_t SetBiasType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, matmul_tiling::DataType dataType_) const { return ascend_jit::call<int32_t>(".SetBiasType", this->self(), pos_, type_, dataType_); }
int32_t SetBufferSpace(int32_t l1Size_ = -1, int32_t l0CSize_ = -1, int32_t ubSize_ = -1, int32_t btSize_ = -1) const { return ascend_jit::call<int32_t>(".SetBufferSpace", this->self(), l1Size_, l0CSize_, ubSize_, btSize_); }
int32_t SetCLayout(int32_t b_, int32_t s_, int32_t n_, int32_t g_, int32_t d_) const { return ascend_jit::call<int32_t>(".SetCLayout", this->self(), b_, s_, n_, g_, d_); }
int32_t SetCType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, matmul_tiling::DataType dataType_) const { return ascend_jit::call<int32_t>(".SetCType", this->self(), pos_, type_, dataType_); }
int32_t SetDequantType(matmul_tiling::DequantType dequantType_) const { return ascend_jit::call<int32_t>(".SetDequantType", this->self(), dequantType_); }
int32_t SetDoubleBuffer(bool a_, bool b_, bool c_, bool bias_, bool transND2NZ_ = true, bool transNZ2ND_ = true) const { return ascend_jit::call<int32_t>(".SetDoubleBuffer", this->self(), a_, b_, c_, bias_, transND2NZ_, transNZ2ND_); }
int32_t SetFixSplit(int32_t baseM_ = -1, int32_t baseN_ = -1, int32_t baseK_ = -1) const { return ascend_jit::call<int32_t>(".SetFixSplit", this->self(), baseM_, baseN_, baseK_); }
int32_t SetMadType(matmul_tiling::MatrixMadType madType_) const { return ascend_jit::call<int32_t>(".SetMadType", this->self(), madType_); }
void SetMatmulConfigParams(int32_t mmConfigType_ = 1, bool enableL1CacheUB_ = false, matmul_tiling::ScheduleType scheduleType_ = matmul_tiling::ScheduleType::INNER_PRODUCT, matmul_tiling::MatrixTraverse traverse_ = matmul_tiling::MatrixTraverse::NOSET, bool enVecND2NZ_ = false) const { return ascend_jit::call<void>(".SetMatmulConfigParams", this->self(), mmConfigType_, enableL1CacheUB_, scheduleType_, traverse_, enVecND2NZ_); }
void SetMatmulConfigParams(const matmul_tiling::MatmulConfigParams& mmConfigType_, bool enableL1CacheUB_ = false, matmul_tiling::ScheduleType scheduleType_ = matmul_tiling::ScheduleType::INNER_PRODUCT, matmul_tiling::MatrixTraverse traverse_ = matmul_tiling::MatrixTraverse::NOSET, bool enVecND2NZ_ = false) const { return ascend_jit::call<void>(".SetMatmulConfigParams", this->self(), mmConfigType_, enableL1CacheUB_, scheduleType_, traverse_, enVecND2NZ_); }
int32_t SetOrgShape(int32_t orgM_, int32_t orgN_, int32_t orgKa_) const { return ascend_jit::call<int32_t>(".SetOrgShape", this->self(), orgM_, orgN_, orgKa_); }
int32_t SetOrgShape(int32_t orgM_, int32_t orgN_, int32_t orgKa_, int32_t orgKb_) const { return ascend_jit::call<int32_t>(".SetOrgShape", this->self(), orgM_, orgN_, orgKa_, orgKb_); }
int32_t SetScaleAType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, bool isTrans_ = false) const { return ascend_jit::call<int32_t>(".SetScaleAType", this->self(), pos_, type_, isTrans_); }
int32_t SetScaleBType(matmul_tiling::TPosition pos_, matmul_tiling::CubeFormat type_, bool isTrans_ = true) const { return ascend_jit::call<int32_t>(".SetScaleBType", this->self(), pos_, type_, isTrans_); }
int32_t SetShape(int32_t m_, int32_t n_, int32_t k_) const { return ascend_jit::call<int32_t>(".SetShape", this->self(), m_, n_, k_); }
int32_t SetSparse(bool isSparseIn_ = false) const { return ascend_jit::call<int32_t>(".SetSparse", this->self(), isSparseIn_); }
int32_t SetSplitRange(int32_t maxBaseM_ = -1, int32_t maxBaseN_ = -1, int32_t maxBaseK_ = -1, int32_t minBaseM_ = -1, int32_t minBaseN_ = -1, int32_t minBaseK_ = -1) const { return ascend_jit::call<int32_t>(".SetSplitRange", this->self(), maxBaseM_, maxBaseN_, maxBaseK_, minBaseM_, minBaseN_, minBaseK_); }
int32_t SetTraverse(matmul_tiling::MatrixTraverse traverse_) const { return ascend_jit::call<int32_t>(".SetTraverse", this->self(), traverse_); }
