// Written by `make headers` from the Python declarations. Edit those, not this.
uint32_t GetLength() const { return ascend_jit::call<uint32_t>(".GetLength", this->self()); }
uint32_t GetSize() const { return ascend_jit::call<uint32_t>(".GetSize", this->self()); }
_Tp GetValue(uint64_t offset_) const { return ascend_jit::call<_Tp>(".GetValue", this->self(), offset_); }
template <typename _Up> AscendC::LocalTensor<_Up> ReinterpretCast() const { return ascend_jit::call<AscendC::LocalTensor<_Up>>(".ReinterpretCast", this->self(), ascend_jit::dtypeOf<_Up>()); }
void SetValue(uint64_t offset_, ascend_jit::Same<_Tp> value_) const { return ascend_jit::call<void>(".SetValue", this->self(), offset_, value_); }
