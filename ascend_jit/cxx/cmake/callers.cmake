# The toolchain file that `ascend-jit env --op` names. A caller's project asks for no package of
# ours, so this is how it comes to find us and the operator's aclnn functions.
get_property(ascend_jit_is_a_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT ascend_jit_is_a_trial)
  set(CMAKE_PROJECT_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/operators.cmake")
endif()
