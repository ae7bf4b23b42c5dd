// Written by `make headers` from the Python declarations. Edit those, not this.
uint32_t GetLength() const { return ascend_jit::call<uint32_t>(".GetLength", this->self()); }
uint64_t GetPhyAddr(uint32_t offset_ = 0) const { return ascend_jit::call<uint64_t>(".GetPhyAddr", this->self(), offset_); }
int32_t GetPosition() const { return ascend_jit::call<int32_t>(".GetPosition", this->self()); }
uint32_t GetSize() const { return ascend_jit::call<uint32_t>(".GetSize", this->self()); }
int32_t GetUserTag() const { return ascend_jit::call<int32_t>(".GetUserTag", this->self()); }
_Tp GetValue(uint64_t offset_) const { return ascend_jit::call<_Tp>(".GetValue", this->self(), offset_); }
template <typename _Up> AscendC::LocalTensor<_Up> ReinterpretCast() const { return ascend_jit::call<AscendC::LocalTensor<_Up>>(".ReinterpretCast", this->self(), ascend_jit::dtypeOf<_Up>()); }
void SetUserTag(int32_t tag_) const { return ascend_jit::call<void>(".SetUserTag", this->self(), tag_); }
void SetValue(uint64_t offset_, ascend_jit::Same<_Tp> value_) const { return ascend_jit::call<void>(".SetValue", this->self(), offset_, value_); }
