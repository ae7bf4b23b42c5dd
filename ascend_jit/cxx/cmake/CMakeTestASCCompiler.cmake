# CMakeDetermineASCCompiler.cmake has run it.
set(CMAKE_ASC_COMPILER_WORKS 1 CACHE INTERNAL "")
