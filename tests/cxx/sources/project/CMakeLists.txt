cmake_minimum_required(VERSION 3.16)
find_package(ASC REQUIRED)
project(every_form LANGUAGES ASC CXX)

include_directories(include)
add_compile_definitions(START=40)

add_executable(together kernel.asc main.cpp)
target_link_libraries(together PRIVATE tiling_api register platform m dl)

add_library(archive STATIC kernel.asc)
add_executable(with_archive main.cpp)
target_link_libraries(with_archive PRIVATE archive)

add_library(shared SHARED kernel.asc)
add_executable(with_shared main.cpp)
target_link_libraries(with_shared PRIVATE shared ascendcl)

add_executable(ordinary ordinary.cpp)
