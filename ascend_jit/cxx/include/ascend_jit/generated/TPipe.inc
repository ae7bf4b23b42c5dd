// Written by `make headers` from the Python declarations. Edit those, not this.
template <typename _Tp> void InitSpmBuffer(const AscendC::GlobalTensor<_Tp>& workspace_, int32_t bufferSize_) const { return ascend_jit::call<void>(".InitSpmBuffer", this->self(), workspace_, bufferSize_); }
template <typename _Tp> void ReadSpmBuffer(const AscendC::LocalTensor<_Tp>& readBuffer_, int32_t readSize_, int32_t readOffset_ = 0) const { return ascend_jit::call<void>(".ReadSpmBuffer", this->self(), readBuffer_, readSize_, readOffset_); }
template <typename _Tp> void ReadSpmBuffer(const AscendC::LocalTensor<_Tp>& readBuffer_, const AscendC::DataCopyParams& readSize_, int32_t readOffset_ = 0) const { return ascend_jit::call<void>(".ReadSpmBuffer", this->self(), readBuffer_, readSize_, readOffset_); }
template <AscendC::HardEvent event_> void ReleaseEventID(int32_t id_) const { return ascend_jit::call<void>(".ReleaseEventID event", this->self(), id_, event_); }
void Reset() const { return ascend_jit::call<void>(".Reset", this->self()); }
template <typename _Tp> void WriteSpmBuffer(const AscendC::LocalTensor<_Tp>& writeBuffer_, int32_t writeSize_, int32_t writeOffset_ = 0) const { return ascend_jit::call<void>(".WriteSpmBuffer", this->self(), writeBuffer_, writeSize_, writeOffset_); }
template <typename _Tp> void WriteSpmBuffer(const AscendC::LocalTensor<_Tp>& writeBuffer_, const AscendC::DataCopyParams& writeSize_, int32_t writeOffset_ = 0) const { return ascend_jit::call<void>(".WriteSpmBuffer", this->self(), writeBuffer_, writeSize_, writeOffset_); }
