if(GPUTAP_SANITIZE)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
include_directories(. ../src)

add_executable(make_events make_events.cpp)
target_link_libraries(make_events PRIVATE gputap_store)

add_executable(make_ranks make_ranks.cpp)
target_link_libraries(make_ranks PRIVATE gputap_store)

add_executable(range_loop range_loop.cpp)
target_link_libraries(range_loop PRIVATE roctx64 ${CMAKE_DL_LIBS})

# A program of its own, so that the other runs where LTTng is not installed.
find_library(GPUTAP_LTTNG lttng-ust)
if(GPUTAP_LTTNG)
  add_executable(range_loop_lttng range_loop.cpp)
  target_compile_definitions(range_loop_lttng PRIVATE GPUTAP_HAS_LTTNG)
  target_link_libraries(range_loop_lttng PRIVATE roctx64 ${GPUTAP_LTTNG} ${CMAKE_DL_LIBS})
endif()

if(GPUTAP_HAS_CUDA)
  target_compile_definitions(range_loop PRIVATE GPUTAP_HAS_NVTX)
  target_link_libraries(range_loop PRIVATE gputap_cuda_headers)
  add_library(bare_cupti MODULE bare_cupti.cpp)
  target_link_libraries(bare_cupti PRIVATE gputap_schema gputap_cuda_headers)
  target_link_options(bare_cupti PRIVATE -Wl,--exclude-libs,ALL)
endif()

if(GPUTAP_NVCC)
  gputap_compile_cuda(launch.cu launch_object)
  add_executable(launch ${launch_object})
  set_target_properties(launch PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(launch PRIVATE ${GPUTAP_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
endif()
