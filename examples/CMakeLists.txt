if(GPUTAP_OPENCL_LOADER)
  add_executable(gputap-demo demo.cpp)
  target_link_libraries(gputap-demo PRIVATE gputap_opencl_headers ${GPUTAP_OPENCL_LOADER} roctx64)
endif()
