"""Writing include/ascend_jit/generated from the Python declarations. `make headers` runs it."""
