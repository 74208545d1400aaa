cmake_minimum_required(VERSION 3.25)
project(gputap VERSION 0.2.0 LANGUAGES C CXX)

option(GPUTAP_BUILD_TESTS "Build the tests and the benchmarks" OFF)
option(GPUTAP_INSTALL "Let cmake --install copy gputap" ${PROJECT_IS_TOP_LEVEL})
option(GPUTAP_WERROR "Treat compiler warnings as errors" OFF)
option(GPUTAP_REQUIRE_ALL_BACKENDS "Fail where a back end's headers are missing" OFF)
set(GPUTAP_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Most of the time goes to parsing system headers, so each folder is one unit. While editing, a rebuild is
# quicker with -DCMAKE_UNITY_BUILD=OFF.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the layout of an installation and refers to itself by relative paths, so it can be moved.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(web)
add_subdirectory(src)
include(cmake/Package.cmake)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
endif()

if(GPUTAP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
