cmake_minimum_required(VERSION 3.16)
project(launch CXX)

add_subdirectory(kernels)

add_executable(demo main.cpp)
target_include_directories(demo PRIVATE include)
target_compile_options(demo PRIVATE -Wall -Wextra -Werror -D_GLIBCXX_USE_CXX11_ABI=0)
target_link_libraries(demo PRIVATE
  kernels $<$<NOT:$<STREQUAL:${RUN_MODE},cpu>>:host_intf_pub> ascendcl tiling_api platform dl)
set_target_properties(demo PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS demo RUNTIME DESTINATION bin)
