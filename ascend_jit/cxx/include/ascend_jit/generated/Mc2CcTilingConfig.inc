// Written by `make headers` from the Python declarations. Edit those, not this.
uint32_t SetCommBlockNum(uint16_t num_) { return ascend_jit::call<uint32_t>(".SetCommBlockNum", this->self(), num_); }
uint32_t SetCommEngine(uint8_t commEngine_) { return ascend_jit::call<uint32_t>(".SetCommEngine", this->self(), commEngine_); }
uint32_t SetDebugMode(uint8_t debugMode_) { return ascend_jit::call<uint32_t>(".SetDebugMode", this->self(), debugMode_); }
uint32_t SetOpType(uint32_t opType_) { return ascend_jit::call<uint32_t>(".SetOpType", this->self(), opType_); }
uint32_t SetQueueNum(uint16_t num_) { return ascend_jit::call<uint32_t>(".SetQueueNum", this->self(), num_); }
uint32_t SetReduceType(uint32_t reduceType_ = 0, uint8_t dstDataType_ = 0, uint8_t srcDataType_ = 0) { return ascend_jit::call<uint32_t>(".SetReduceType", this->self(), reduceType_, dstDataType_, srcDataType_); }
uint32_t SetSkipBufferWindowCopy(uint8_t skipBufferWindowCopy_) { return ascend_jit::call<uint32_t>(".SetSkipBufferWindowCopy", this->self(), skipBufferWindowCopy_); }
uint32_t SetSkipLocalRankCopy(uint8_t skipLocalRankCopy_) { return ascend_jit::call<uint32_t>(".SetSkipLocalRankCopy", this->self(), skipLocalRankCopy_); }
uint32_t SetStepSize(uint8_t stepSize_) { return ascend_jit::call<uint32_t>(".SetStepSize", this->self(), stepSize_); }
