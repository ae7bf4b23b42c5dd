// Written by `make headers` from the Python declarations. Edit those, not this.
void FreeAllEvent() { return ascend_jit::call<void>(".FreeAllEvent", this->self()); }
template <typename _Tp> void FreeTensor(const AscendC::LocalTensor<_Tp>& tensor_) { return ascend_jit::call<void>(".FreeTensor", this->self(), tensor_); }
int32_t GetTensorCountInQue() { return ascend_jit::call<int32_t>(".GetTensorCountInQue", this->self()); }
bool HasIdleBuffer() { return ascend_jit::call<bool>(".HasIdleBuffer", this->self()); }
bool HasTensorInQue() { return ascend_jit::call<bool>(".HasTensorInQue", this->self()); }
bool VacantInQue() { return ascend_jit::call<bool>(".VacantInQue", this->self()); }
