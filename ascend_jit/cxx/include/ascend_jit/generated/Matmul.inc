// Written by `make headers` from the Python declarations. Edit those, not this.
void AsyncGetTensorC(const AscendC::LocalTensor<DstT>& c_) { return ascend_jit::call<void>(".AsyncGetTensorC", this->self(), c_); }
void ClearBias() { return ascend_jit::call<void>(".ClearBias", this->self()); }
void DisableBias() { return ascend_jit::call<void>(".DisableBias", this->self()); }
void End() { return ascend_jit::call<void>(".End", this->self()); }
template <bool sync_ = true> AscendC::GlobalTensor<DstT> GetBatchC(uint32_t batchA_, uint32_t batchB_, bool enSequentialWrite_ = false) { return ascend_jit::call<AscendC::GlobalTensor<DstT>>(".GetBatchC sync", this->self(), batchA_, batchB_, enSequentialWrite_, sync_); }
template <bool sync_ = true> void GetBatchC(const AscendC::LocalTensor<DstT>& c_, uint32_t batchA_, uint32_t batchB_, bool enSequentialWrite_ = false) { return ascend_jit::call<void>(".GetBatchC sync", this->self(), c_, batchA_, batchB_, enSequentialWrite_, sync_); }
template <bool sync_ = true> AscendC::GlobalTensor<DstT> GetBatchTensorC(uint32_t batchA_, uint32_t batchB_, bool enSequentialWrite_ = false) { return ascend_jit::call<AscendC::GlobalTensor<DstT>>(".GetBatchTensorC sync", this->self(), batchA_, batchB_, enSequentialWrite_, sync_); }
template <bool sync_ = true> void GetBatchTensorC(const AscendC::LocalTensor<DstT>& c_, uint32_t batchA_, uint32_t batchB_, bool enSequentialWrite_ = false) { return ascend_jit::call<void>(".GetBatchTensorC sync", this->self(), c_, batchA_, batchB_, enSequentialWrite_, sync_); }
uint8_t GetSubBlockIdx() { return ascend_jit::call<uint8_t>(".GetSubBlockIdx", this->self()); }
template <bool sync_ = true> void GetTensorC(const AscendC::GlobalTensor<DstT>& gm_, uint8_t enAtomic_ = 0, bool enSequentialWrite_ = false) { return ascend_jit::call<void>(".GetTensorC sync", this->self(), gm_, enAtomic_, enSequentialWrite_, sync_); }
template <bool sync_ = true, bool doPad_ = false> void GetTensorC(const AscendC::LocalTensor<DstT>& c_, uint8_t enAtomic_ = 0, bool enSequentialWrite_ = false, uint32_t height_ = 0, uint32_t width_ = 0, uint32_t srcGap_ = 0, uint32_t dstGap_ = 0) { return ascend_jit::call<void>(".GetTensorC sync doPad", this->self(), c_, enAtomic_, enSequentialWrite_, height_, width_, srcGap_, dstGap_, sync_, doPad_); }
template <bool sync_ = true> void GetTensorC(const AscendC::GlobalTensor<DstT>& gm_, const AscendC::LocalTensor<DstT>& co2Local_, uint8_t enAtomic_ = 0, bool enSequentialWrite_ = false) { return ascend_jit::call<void>(".GetTensorC sync", this->self(), gm_, co2Local_, enAtomic_, enSequentialWrite_, sync_); }
template <bool sync_ = true> bool Iterate(bool enPartialSum_ = false) { return ascend_jit::call<bool>(".Iterate sync", this->self(), enPartialSum_, sync_); }
template <bool sync_ = true, typename _Tp> bool Iterate(bool enPartialSum_, const AscendC::LocalTensor<_Tp>& localCmatrix_) { return ascend_jit::call<bool>(".Iterate sync", this->self(), enPartialSum_, localCmatrix_, sync_); }
template <bool sync_ = true> void IterateAll(const AscendC::GlobalTensor<DstT>& gm_, uint8_t enAtomic_ = 0, bool enSequentialWrite_ = false, bool waitIterateAll_ = false, bool fakeMsg_ = false) { return ascend_jit::call<void>(".IterateAll sync", this->self(), gm_, enAtomic_, enSequentialWrite_, waitIterateAll_, fakeMsg_, sync_); }
template <bool sync_ = true> void IterateAll(const AscendC::LocalTensor<DstT>& gm_, uint8_t enAtomic_ = 0, bool enSequentialWrite_ = false, bool waitIterateAll_ = false, bool fakeMsg_ = false) { return ascend_jit::call<void>(".IterateAll sync", this->self(), gm_, enAtomic_, enSequentialWrite_, waitIterateAll_, fakeMsg_, sync_); }
template <bool sync_ = true, bool waitIterateBatch_ = false> void IterateNBatch(uint32_t batchLoop_, uint32_t batchA_, uint32_t batchB_, bool enSequentialWrite_, uint32_t matrixStrideA_ = 0, uint32_t matrixStrideB_ = 0, uint32_t matrixStrideC_ = 0, bool enPartialSum_ = false, uint8_t enAtomic_ = 0) { return ascend_jit::call<void>(".IterateNBatch sync waitIterateBatch", this->self(), batchLoop_, batchA_, batchB_, enSequentialWrite_, matrixStrideA_, matrixStrideB_, matrixStrideC_, enPartialSum_, enAtomic_, sync_, waitIterateBatch_); }
void SetBatchNum(int32_t batchA_, int32_t batchB_) { return ascend_jit::call<void>(".SetBatchNum", this->self(), batchA_, batchB_); }
void SetBias(const AscendC::GlobalTensor<BiasT>& biasGlobal_) { return ascend_jit::call<void>(".SetBias", this->self(), biasGlobal_); }
void SetBias(const AscendC::LocalTensor<BiasT>& biasGlobal_) { return ascend_jit::call<void>(".SetBias", this->self(), biasGlobal_); }
void SetHF32(bool enableHF32_ = false, int32_t transMode_ = 0) { return ascend_jit::call<void>(".SetHF32", this->self(), enableHF32_, transMode_); }
void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t>& tmpBuffer_) { return ascend_jit::call<void>(".SetLocalWorkspace", this->self(), tmpBuffer_); }
void SetNBatchOutNum(int32_t nBatchOutNumIn_) { return ascend_jit::call<void>(".SetNBatchOutNum", this->self(), nBatchOutNumIn_); }
void SetOrgShape(int32_t orgM_, int32_t orgN_, int32_t orgKa_) { return ascend_jit::call<void>(".SetOrgShape", this->self(), orgM_, orgN_, orgKa_); }
void SetOrgShape(int32_t orgM_, int32_t orgN_, int32_t orgKa_, int32_t orgKb_, int32_t orgKc_ = 0) { return ascend_jit::call<void>(".SetOrgShape", this->self(), orgM_, orgN_, orgKa_, orgKb_, orgKc_); }
void SetQuantScalar(uint64_t quantScalar_) { return ascend_jit::call<void>(".SetQuantScalar", this->self(), quantScalar_); }
void SetQuantVector(const AscendC::GlobalTensor<uint64_t>& quantTensor_) { return ascend_jit::call<void>(".SetQuantVector", this->self(), quantTensor_); }
void SetQuantVector(const AscendC::LocalTensor<uint64_t>& quantTensor_) { return ascend_jit::call<void>(".SetQuantVector", this->self(), quantTensor_); }
void SetSingleShape(int32_t singleM_, int32_t singleN_, int32_t singleK_) { return ascend_jit::call<void>(".SetSingleShape", this->self(), singleM_, singleN_, singleK_); }
void SetSparseIndex(const AscendC::GlobalTensor<uint8_t>& indexGlobal_) { return ascend_jit::call<void>(".SetSparseIndex", this->self(), indexGlobal_); }
void SetSubBlockIdx(uint8_t subBlockIdx_) { return ascend_jit::call<void>(".SetSubBlockIdx", this->self(), subBlockIdx_); }
void SetTail(int32_t tailM_ = -1, int32_t tailN_ = -1, int32_t tailK_ = -1) { return ascend_jit::call<void>(".SetTail", this->self(), tailM_, tailN_, tailK_); }
void SetTensorA(const AscendC::GlobalTensor<SrcAT>& gm_, bool isTransposeA_ = false) { return ascend_jit::call<void>(".SetTensorA", this->self(), gm_, isTransposeA_); }
void SetTensorA(const AscendC::LocalTensor<SrcAT>& gm_, bool isTransposeA_ = false) { return ascend_jit::call<void>(".SetTensorA", this->self(), gm_, isTransposeA_); }
void SetTensorA(ascend_jit::Same<SrcAT> gm_, bool isTransposeA_ = false) { return ascend_jit::call<void>(".SetTensorA", this->self(), gm_, isTransposeA_); }
void SetTensorB(const AscendC::GlobalTensor<SrcBT>& gm_, bool isTransposeB_ = false) { return ascend_jit::call<void>(".SetTensorB", this->self(), gm_, isTransposeB_); }
void SetTensorB(const AscendC::LocalTensor<SrcBT>& gm_, bool isTransposeB_ = false) { return ascend_jit::call<void>(".SetTensorB", this->self(), gm_, isTransposeB_); }
void SetTensorB(ascend_jit::Same<SrcBT> gm_, bool isTransposeB_ = false) { return ascend_jit::call<void>(".SetTensorB", this->self(), gm_, isTransposeB_); }
void SetUserDefInfo(uint64_t tilingPtr_) { return ascend_jit::call<void>(".SetUserDefInfo", this->self(), tilingPtr_); }
template <typename _Tp> void SetWorkspace(const AscendC::GlobalTensor<_Tp>& workspace_, int32_t size_ = 0) { return ascend_jit::call<void>(".SetWorkspace", this->self(), workspace_, size_); }
void SetWorkspace(const void* workspace_, int32_t size_ = 0) { return ascend_jit::call<void>(".SetWorkspace", this->self(), workspace_, size_); }
void WaitGetTensorC() { return ascend_jit::call<void>(".WaitGetTensorC", this->self()); }
void WaitIterateAll() { return ascend_jit::call<void>(".WaitIterateAll", this->self()); }
void WaitIterateBatch() { return ascend_jit::call<void>(".WaitIterateBatch", this->self()); }
