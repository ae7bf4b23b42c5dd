# What find_package(tikicpulib) reads: a target for each chip, for a project's cpu mode.
# cxx/building/steps.py takes the --npu-soc, and decides which of a target's sources hold kernels.
include("${CMAKE_CURRENT_LIST_DIR}/chips.cmake")

foreach(ascend_jit_soc IN LISTS ASCEND_JIT_SOCS)
  if(NOT TARGET tikicpulib::${ascend_jit_soc})
    add_library(tikicpulib::${ascend_jit_soc} INTERFACE IMPORTED GLOBAL)
    set_target_properties(tikicpulib::${ascend_jit_soc} PROPERTIES
      INTERFACE_COMPILE_DEFINITIONS "ASCENDC_CPU_DEBUG=1;__CCE_KT_TEST__=1"
      INTERFACE_COMPILE_FEATURES cxx_std_17
      INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:--npu-soc=${ascend_jit_soc}>")
  endif()
endforeach()
