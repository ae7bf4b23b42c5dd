// Written by `make headers` from the Python declarations. Edit those, not this.
int32_t FetchEventID(AscendC::HardEvent event_) const { return ascend_jit::call<int32_t>(".FetchEventID", this->self(), event_); }
