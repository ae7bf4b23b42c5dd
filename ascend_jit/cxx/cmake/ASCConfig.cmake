# What find_package(ASC) reads. The other files here tell CMake how to build the language ASC.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(ASCEND_JIT_HOME "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

# The build folder remembers these, so that building needs no environment.
if(NOT "$ENV{ASCEND_JIT_PYTHON}" STREQUAL "")
  set(ASCEND_JIT_PYTHON "$ENV{ASCEND_JIT_PYTHON}" CACHE FILEPATH "The Python that has ascend-jit")
endif()
find_program(ASCEND_JIT_PYTHON python3)
set(ASCEND_JIT_CXX "$ENV{CXX}" CACHE STRING "The compiler for kernels; if empty, clang++ or g++")
set(ASCEND_JIT_DRIVER
  "\"${ASCEND_JIT_PYTHON}\" -P -m ascend_jit bisheng \"--cxx=${ASCEND_JIT_CXX}\"")

# The host's own sources end up in a shared library too, and need lines for diagnoses.
include_directories(SYSTEM "${ASCEND_JIT_HOME}/include")
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fPIC;-gdwarf-4>")

# A target with no ASC source of its own may still call ACL, or link to a library of kernels.
set(CMAKE_CXX_LINK_EXECUTABLE "${ASCEND_JIT_DRIVER} --host-linker <CMAKE_CXX_COMPILER> <FLAGS> \
<LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
set(CMAKE_CXX_CREATE_SHARED_LIBRARY "${ASCEND_JIT_DRIVER} --host-linker <CMAKE_CXX_COMPILER> \
-shared <LANGUAGE_COMPILE_FLAGS> <LINK_FLAGS> <SONAME_FLAG><TARGET_SONAME> <OBJECTS> -o <TARGET> \
<LINK_LIBRARIES>")
