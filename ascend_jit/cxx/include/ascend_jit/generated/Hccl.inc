// Written by `make headers` from the Python declarations. Edit those, not this.
template <bool commit_ = false> HcclHandle AllGather(const void* send_, const void* recv_, uint64_t sendCount_, HcclDataType dtype_, uint64_t strideCount_ = 0, uint8_t repeat_ = 1) { return ascend_jit::call<HcclHandle>(".AllGather commit", this->self(), send_, recv_, sendCount_, dtype_, strideCount_, repeat_, commit_); }
template <bool commit_ = false> HcclHandle AllReduce(const void* send_, const void* recv_, uint64_t count_, HcclDataType dtype_, AscendC::HcclReduceOp op_, uint8_t repeat_ = 1) { return ascend_jit::call<HcclHandle>(".AllReduce commit", this->self(), send_, recv_, count_, dtype_, op_, repeat_, commit_); }
template <bool commit_ = false> HcclHandle AlltoAll(const void* send_, const void* recv_, uint64_t dataCount_, HcclDataType dtype_, uint64_t strideCount_ = 0, uint8_t repeat_ = 1) { return ascend_jit::call<HcclHandle>(".AlltoAll commit", this->self(), send_, recv_, dataCount_, dtype_, strideCount_, repeat_, commit_); }
template <bool commit_ = false> HcclHandle BatchWrite(const void* batchWriteInfo_, uint32_t itemNum_, uint16_t queueID_ = 0) { return ascend_jit::call<HcclHandle>(".BatchWrite commit", this->self(), batchWriteInfo_, itemNum_, queueID_, commit_); }
void Commit(HcclHandle handleId_) { return ascend_jit::call<void>(".Commit", this->self(), handleId_); }
template <bool sync_ = true> void Finalize() { return ascend_jit::call<void>(".Finalize", this->self(), sync_); }
uint16_t GetQueueNum() { return ascend_jit::call<uint16_t>(".GetQueueNum", this->self()); }
uint32_t GetRankDim() { return ascend_jit::call<uint32_t>(".GetRankDim", this->self()); }
uint32_t GetRankId() { return ascend_jit::call<uint32_t>(".GetRankId", this->self()); }
uint8_t* GetWindowsInAddr(uint32_t rankId_) { return ascend_jit::call<uint8_t*>(".GetWindowsInAddr", this->self(), rankId_); }
uint8_t* GetWindowsOutAddr(uint32_t rankId_) { return ascend_jit::call<uint8_t*>(".GetWindowsOutAddr", this->self(), rankId_); }
void InterHcclGroupSync(int32_t srcGroupID_, HcclHandle srcHandleID_) { return ascend_jit::call<void>(".InterHcclGroupSync", this->self(), srcGroupID_, srcHandleID_); }
template <bool sync_ = true> int32_t Iterate(HcclHandle handleId_, uint16_t* seqSlices_, uint16_t seqSliceLen_) { return ascend_jit::call<int32_t>(".Iterate sync", this->self(), handleId_, seqSlices_, seqSliceLen_, sync_); }
int32_t Query(HcclHandle handleId_) { return ascend_jit::call<int32_t>(".Query", this->self(), handleId_); }
template <bool commit_ = false> HcclHandle ReduceScatter(const void* send_, const void* recv_, uint64_t recvCount_, HcclDataType dtype_, AscendC::HcclReduceOp op_, uint64_t strideCount_ = 0, uint8_t repeat_ = 1) { return ascend_jit::call<HcclHandle>(".ReduceScatter commit", this->self(), send_, recv_, recvCount_, dtype_, op_, strideCount_, repeat_, commit_); }
int32_t Wait(HcclHandle handleId_) { return ascend_jit::call<int32_t>(".Wait", this->self(), handleId_); }
