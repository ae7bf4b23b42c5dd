# Lets every target find the aclnn headers and cust_opapi, wherever the project looks for them.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/host.cmake")

# The build folder remembers this, so that building needs no environment.
if(NOT "$ENV{ASCEND_OPP_PATH}" STREQUAL "")
  set(ASCEND_JIT_OP_API "$ENV{ASCEND_OPP_PATH}/vendors/customize/op_api" CACHE INTERNAL "")
endif()
include_directories("${ASCEND_JIT_OP_API}/include")
link_directories("${ASCEND_JIT_OP_API}/lib")
