# Projects look for this file at this path.
include("${CMAKE_CURRENT_LIST_DIR}/../../../../cmake/tikicpulibConfig.cmake")
