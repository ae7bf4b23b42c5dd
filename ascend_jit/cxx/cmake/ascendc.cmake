# ascendc_library and its companions, for a kernel-launch project's npu and sim modes.
if("${SOC_VERSION}" STREQUAL "")
  message(FATAL_ERROR "SOC_VERSION is not set. Name the chip, as in -DSOC_VERSION=Ascend910B1.")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/chips.cmake")

if(NOT TARGET host_intf_pub)
  add_library(host_intf_pub INTERFACE)
  target_compile_definitions(host_intf_pub INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
  target_compile_features(host_intf_pub INTERFACE cxx_std_17)
  target_compile_options(host_intf_pub INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-std=c++17>)
endif()

# The kernels are a target of their own, since their objects say which headers to write, and the
# headers must be there before anything that links to the library is compiled.
function(ascendc_library name kind)
  if(NOT kind MATCHES "^(STATIC|SHARED)$")
    message(FATAL_ERROR "ascendc_library(${name}) needs STATIC or SHARED, and got ${kind}.")
  endif()
  set(kernels ${name}_kernel_objects)
  add_library(${kernels} OBJECT ${ARGN})
  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.(asc|cce)$")
      set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
    endif()
  endforeach()
  target_compile_definitions(${kernels} PRIVATE ASCEND_JIT_LAUNCH_STUBS _GLIBCXX_USE_CXX11_ABI=0)
  # In place of the folder's standard and add_compile_options, which are the host's.
  set_target_properties(${kernels} PROPERTIES
    COMPILE_OPTIONS "--npu-soc=${SOC_VERSION};-std=c++17")
  set_property(TARGET ${kernels} PROPERTY CXX_STANDARD)

  set(headers "${CMAKE_BINARY_DIR}/include/${name}")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${name}_headers.stamp")
  add_custom_command(OUTPUT "${stamp}" BYPRODUCTS "${headers}/ascend_jit_launches.h"
    COMMAND "${ASCEND_JIT_PYTHON}" -P -m ascend_jit cmake headers "${headers}"
            "$<TARGET_OBJECTS:${kernels}>"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${kernels} $<TARGET_OBJECTS:${kernels}>
    COMMENT "Writing the aclrtlaunch headers of ${name}" COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} ${kind} $<TARGET_OBJECTS:${kernels}> "${stamp}")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${headers}>")
  if("${RUN_MODE}" STREQUAL "cpu")
    include("${ASCEND_JIT_HOME}/cmake/tikicpulibConfig.cmake")
    target_link_libraries(${kernels} PRIVATE tikicpulib::${SOC_VERSION})
    target_link_libraries(${name} PUBLIC tikicpulib::${SOC_VERSION})
  endif()
  install(TARGETS ${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  install(DIRECTORY "${headers}" DESTINATION include)
endfunction()

function(ascendc_fatbin_library name)
  message(FATAL_ERROR "ascendc_fatbin_library is not emulated, and nor is aclrtBinaryLoadFromFile. "
    "Use ascendc_library and ACLRT_LAUNCH_KERNEL, or the project's cpu mode.")
endfunction()

# Sets `kernels` to a library's own target for them, and `items` to what follows the optional scope.
macro(ascend_jit_read_setting)
  set(kernels ${name}_kernel_objects)
  if(NOT TARGET ${kernels})
    message(FATAL_ERROR "${name} is no library of kernels. Make it with ascendc_library first.")
  endif()
  list(FILTER items EXCLUDE REGEX "^(PRIVATE|PUBLIC|INTERFACE)$")
endmacro()

function(ascendc_compile_definitions name)
  set(items ${ARGN})
  ascend_jit_read_setting()
  target_compile_definitions(${kernels} PRIVATE ${items})
endfunction()

function(ascendc_include_directories name)
  set(items ${ARGN})
  ascend_jit_read_setting()
  target_include_directories(${kernels} PRIVATE ${items})
endfunction()

function(ascendc_compile_options name)
  set(items ${ARGN})
  ascend_jit_read_setting()
  list(FIND items -forward-options-to-host-compiler split)
  if(split GREATER_EQUAL 0)
    list(SUBLIST items ${split} -1 for_host)
    list(REMOVE_AT for_host 0)
    list(SUBLIST items 0 ${split} items)
    target_compile_options(host_intf_pub INTERFACE ${for_host})
  endif()
  target_compile_options(${kernels} PRIVATE ${items})
endfunction()
