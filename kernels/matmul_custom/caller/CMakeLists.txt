cmake_minimum_required(VERSION 3.16)
project(matmul_caller CXX)

set(OP_API "$ENV{ASCEND_OPP_PATH}/vendors/customize/op_api")
add_executable(demo main.cpp)
target_include_directories(demo PRIVATE "$ENV{ASCEND_HOME_PATH}/include" "${OP_API}/include")
target_link_directories(demo PRIVATE "$ENV{ASCEND_HOME_PATH}/lib64" "${OP_API}/lib")
target_link_libraries(demo PRIVATE cust_opapi nnopbase ascendcl)
