if(GPUTAP_OPENCL_LOADER)
  add_executable(gputap-demo demo.cpp)
  target_link_libraries(gputap-demo PRIVATE gputap_opencl_headers ${GPUTAP_OPENCL_LOADER} roctx64)
endif()

foreach(tool kernel_summary call_log)
  add_library(${tool} MODULE ${tool}.c)
  target_link_libraries(${tool} PRIVATE gputap::gputap)
  set_target_properties(${tool} PROPERTIES C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()

add_library(json_lines MODULE json_lines.c)
target_include_directories(json_lines PRIVATE ../include)
set_target_properties(json_lines PROPERTIES C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
