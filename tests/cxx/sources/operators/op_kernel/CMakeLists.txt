set(NUMBER 12)
add_ops_compile_options(ALL OPTIONS -g -DFROM_CMAKE=11)
add_ops_compile_options(Echo COMPUTE_UNIT Ascend910_9391 OPTIONS -DFROM_CMAKE=${NUMBER})
npu_op_kernel_sources(kernels OP_TYPE PlainStructs KERNEL_DIR more KERNEL_FILE structs.cpp)
