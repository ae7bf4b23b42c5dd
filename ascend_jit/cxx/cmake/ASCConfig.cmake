# What find_package(ASC) reads. The CMake*ASC* files here tell CMake how to build the language ASC.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/host.cmake")
