"""The simulated chip: global memory, cores, the launch, and the queue of cube work."""
