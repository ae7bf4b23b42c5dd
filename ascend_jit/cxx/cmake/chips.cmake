# Refuses a SOC_VERSION that we do not emulate, and sets ASCEND_JIT_SOCS to the names of those we do.
include("${CMAKE_CURRENT_LIST_DIR}/host.cmake")
include(GNUInstallDirs)  # projects use its variables without including it

execute_process(
  COMMAND "${ASCEND_JIT_PYTHON}" -P -m ascend_jit cmake socs "--cxx=${ASCEND_JIT_CXX}"
          -- ${SOC_VERSION}
  RESULT_VARIABLE ascend_jit_status OUTPUT_VARIABLE ASCEND_JIT_SOCS
  ERROR_VARIABLE ascend_jit_complaint OUTPUT_STRIP_TRAILING_WHITESPACE)
if(ascend_jit_complaint MATCHES "^error: ")
  message(FATAL_ERROR " ${ascend_jit_complaint}")  # after a space, CMake keeps it on one line
elseif(NOT ascend_jit_status EQUAL 0)
  message(FATAL_ERROR "${ascend_jit_complaint}ascend-jit does not run with ${ASCEND_JIT_PYTHON}. "
    "Run `eval \"$(ascend-jit env)\"`, and configure in an empty folder.")
endif()
