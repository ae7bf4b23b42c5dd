// Written by `make headers` from the Python declarations. Edit those, not this.
template <typename _Tp> AscendC::LocalTensor<_Tp> AllocTensor() { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".AllocTensor", this->self(), ascend_jit::dtypeOf<_Tp>()); }
template <typename _Tp> void FreeTensor(const AscendC::LocalTensor<_Tp>& tensor_) { return ascend_jit::call<void>(".FreeTensor", this->self(), tensor_); }
template <typename _Tp> AscendC::LocalTensor<_Tp> Get() { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".Get", this->self(), ascend_jit::dtypeOf<_Tp>()); }
template <typename _Tp> AscendC::LocalTensor<_Tp> Get(uint32_t len_) { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".Get", this->self(), ascend_jit::dtypeOf<_Tp>(), len_); }
template <typename _Tp> AscendC::LocalTensor<_Tp> GetWithOffset(uint32_t size_, uint32_t bufOffset_) { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".GetWithOffset", this->self(), ascend_jit::dtypeOf<_Tp>(), size_, bufOffset_); }
