# Puts ascend-jit in front of every command that compiles or links, in all of a project's folders.
# Each of our packages includes this; a project with none can have it as CMAKE_PROJECT_INCLUDE.
include_guard(GLOBAL)
get_filename_component(ascend_jit_home "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(ASCEND_JIT_HOME "${ascend_jit_home}" CACHE INTERNAL "")

# The build folder remembers these, so that building needs no environment.
if(NOT "$ENV{ASCEND_JIT_PYTHON}" STREQUAL "")
  set(ASCEND_JIT_PYTHON "$ENV{ASCEND_JIT_PYTHON}" CACHE FILEPATH "The Python that has ascend-jit")
endif()
find_program(ASCEND_JIT_PYTHON python3)

# project() overwrites $ENV{CXX} with the host's compiler, so read what the user had set.
file(STRINGS /proc/self/environ ascend_jit_cxx REGEX "^CXX=" ENCODING UTF-8)
string(REGEX REPLACE "^CXX=" "" ascend_jit_cxx "${ascend_jit_cxx}")
set(ASCEND_JIT_CXX "${ascend_jit_cxx}" CACHE STRING "The kernels' compiler, or else clang++ or g++")

# A program starts with a script, so CMake cannot edit its search path as it installs it.
set(CMAKE_SKIP_INSTALL_RPATH ON CACHE BOOL "Installed programs keep their build's path" FORCE)

function(ascend_jit_take_steps)
  foreach(kind COMPILE LINK)
    set_property(GLOBAL PROPERTY RULE_LAUNCH_${kind}
      "\"${ASCEND_JIT_PYTHON}\" -P -m ascend_jit cmake step \"--cxx=${ASCEND_JIT_CXX}\" --")
  endforeach()
endfunction()

# Refuses the libraries that cannot work here, in a folder's targets and in those below it.
function(ascend_jit_check_links folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
    if(links MATCHES "(^|[;:/]|lib|-l)torch_npu(\\.so)?($|[;>])")
      message(FATAL_ERROR " error: [unsupported] ${target} links to torch_npu, which is not "
        "emulated. Launch the kernel from a C++ main, or from Python with ascend_jit.cxx.load.")
    elseif(links MATCHES "(^|;)tikicpulib::([A-Za-z0-9_-]+)($|;)")
      set(SOC_VERSION ${CMAKE_MATCH_2})
      if(NOT TARGET tikicpulib::${SOC_VERSION})
        include("${ASCEND_JIT_HOME}/cmake/chips.cmake")
      endif()
    endif()
  endforeach()
  get_property(folders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(each IN LISTS folders)
    ascend_jit_check_links("${each}")
  endforeach()
endfunction()

ascend_jit_take_steps()
if(NOT CMAKE_VERSION VERSION_LESS 3.19)  # again at the end, since projects put ccache there
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL ascend_jit_take_steps)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL
    ascend_jit_check_links "${CMAKE_SOURCE_DIR}")
endif()
