// Written by `make headers` from the Python declarations. Edit those, not this.
uint32_t CalcTschBlockDim(uint32_t sliceNum_, uint32_t aicCoreNum_, uint32_t aivCoreNum_) const { return ascend_jit::call<uint32_t>(".CalcTschBlockDim", this->self(), sliceNum_, aicCoreNum_, aivCoreNum_); }
uint32_t CalcTschNumBlocks(uint32_t sliceNum_, uint32_t aicCoreNum_, uint32_t aivCoreNum_) const { return ascend_jit::call<uint32_t>(".CalcTschNumBlocks", this->self(), sliceNum_, aicCoreNum_, aivCoreNum_); }
uint32_t GetCoreNum() const { return ascend_jit::call<uint32_t>(".GetCoreNum", this->self()); }
uint32_t GetCoreNumAic() const { return ascend_jit::call<uint32_t>(".GetCoreNumAic", this->self()); }
uint32_t GetCoreNumAiv() const { return ascend_jit::call<uint32_t>(".GetCoreNumAiv", this->self()); }
uint32_t GetCoreNumVector() const { return ascend_jit::call<uint32_t>(".GetCoreNumVector", this->self()); }
uint32_t GetLibApiWorkSpaceSize() const { return ascend_jit::call<uint32_t>(".GetLibApiWorkSpaceSize", this->self()); }
uint32_t GetResCubeGroupWorkSpaceSize() const { return ascend_jit::call<uint32_t>(".GetResCubeGroupWorkSpaceSize", this->self()); }
uint32_t GetResGroupBarrierWorkSpaceSize() const { return ascend_jit::call<uint32_t>(".GetResGroupBarrierWorkSpaceSize", this->self()); }
platform_ascendc::SocVersion GetSocVersion() const { return ascend_jit::call<platform_ascendc::SocVersion>(".GetSocVersion", this->self()); }
uint32_t GetVecRegLen() const { return ascend_jit::call<uint32_t>(".GetVecRegLen", this->self()); }
