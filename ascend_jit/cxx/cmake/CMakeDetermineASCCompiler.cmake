# CMake runs this once for a build folder. It fails early if there is no compiler.
execute_process(
  COMMAND "${ASCEND_JIT_PYTHON}" -P -m ascend_jit bisheng "--cxx=${ASCEND_JIT_CXX}" --version
  RESULT_VARIABLE status OUTPUT_VARIABLE identity ERROR_VARIABLE complaint
  OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "${complaint}ascend-jit cannot compile with ${ASCEND_JIT_PYTHON}. Mend "
    "that, run `eval \"$(ascend-jit env)\"`, and configure in an empty folder.")
endif()
message(STATUS "The ASC compiler is ${identity}")

if(NOT CMAKE_ASC_SOURCE_FILE_EXTENSIONS)
  set(CMAKE_ASC_SOURCE_FILE_EXTENSIONS asc)
endif()
find_program(CMAKE_AR ar)
configure_file("${CMAKE_CURRENT_LIST_DIR}/CMakeASCCompiler.cmake.in"
  "${CMAKE_PLATFORM_INFO_DIR}/CMakeASCCompiler.cmake" @ONLY)
set(CMAKE_ASC_COMPILER "${ASCEND_JIT_HOME}/bin/bisheng")
set(CMAKE_ASC_COMPILER_ENV_VAR ASC)
