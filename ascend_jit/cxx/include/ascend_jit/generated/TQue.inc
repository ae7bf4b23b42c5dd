// Written by `make headers` from the Python declarations. Edit those, not this.
template <typename _Tp> AscendC::LocalTensor<_Tp> AllocTensor() { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".AllocTensor", this->self(), ascend_jit::dtypeOf<_Tp>()); }
template <typename _Tp> AscendC::LocalTensor<_Tp> DeQue() { return ascend_jit::call<AscendC::LocalTensor<_Tp>>(".DeQue", this->self(), ascend_jit::dtypeOf<_Tp>()); }
template <typename _Tp> bool EnQue(const AscendC::LocalTensor<_Tp>& tensor_) { return ascend_jit::call<bool>(".EnQue", this->self(), tensor_); }
void FreeAllEvent() { return ascend_jit::call<void>(".FreeAllEvent", this->self()); }
template <typename _Tp> void FreeTensor(const AscendC::LocalTensor<_Tp>& tensor_) { return ascend_jit::call<void>(".FreeTensor", this->self(), tensor_); }
int32_t GetTensorCountInQue() { return ascend_jit::call<int32_t>(".GetTensorCountInQue", this->self()); }
bool HasIdleBuffer() { return ascend_jit::call<bool>(".HasIdleBuffer", this->self()); }
bool HasTensorInQue() { return ascend_jit::call<bool>(".HasTensorInQue", this->self()); }
bool VacantInQue() { return ascend_jit::call<bool>(".VacantInQue", this->self()); }
