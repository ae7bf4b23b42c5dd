// Written by `make headers` from the Python declarations. Edit those, not this.
void EnableMultiCoreSplitK(bool flag_) { return ascend_jit::call<void>(".EnableMultiCoreSplitK", this->self(), flag_); }
int32_t SetAlignSplit(int32_t alignM_, int32_t alignN_, int32_t alignK_) { return ascend_jit::call<int32_t>(".SetAlignSplit", this->self(), alignM_, alignN_, alignK_); }
int32_t SetDim(int32_t dim_) { return ascend_jit::call<int32_t>(".SetDim", this->self(), dim_); }
int32_t SetSingleRange(int32_t maxM_ = -1, int32_t maxN_ = -1, int32_t maxK_ = -1, int32_t minM_ = -1, int32_t minN_ = -1, int32_t minK_ = -1) { return ascend_jit::call<int32_t>(".SetSingleRange", this->self(), maxM_, maxN_, maxK_, minM_, minN_, minK_); }
int32_t SetSingleShape(int32_t singleM_ = -1, int32_t singleN_ = -1, int32_t singleK_ = -1) { return ascend_jit::call<int32_t>(".SetSingleShape", this->self(), singleM_, singleN_, singleK_); }
void SetSplitK(bool flag_) { return ascend_jit::call<void>(".SetSplitK", this->self(), flag_); }
