# A user's project, for install.sh.
cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(weft 999 QUIET)
if(weft_FOUND)
  message(FATAL_ERROR "find_package accepted a version from the future")
endif()
find_package(weft 0.1 REQUIRED)

add_executable(shared ../../../examples/sgemm.c)
target_link_libraries(shared weft::weft)
add_executable(static ../../../examples/sgemm.c)
target_link_libraries(static weft::static)
add_executable(cblas our_cblas.c)
target_link_libraries(cblas weft::cblas)
