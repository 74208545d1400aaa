# lib/compat/rocm, which has what PAPI looks for under PAPI_ROCM_ROOT.

set(papi_root ${PROJECT_BINARY_DIR}/lib/compat/rocm)
file(MAKE_DIRECTORY ${papi_root}/lib/rocprofiler)
file(CREATE_LINK ../../../include/gputap/compat ${papi_root}/include SYMBOLIC)
foreach(name librocprofiler64.so librocprofiler64.so.1)
  file(CREATE_LINK ../../librocprofiler64.so.1 ${papi_root}/lib/${name} SYMBOLIC)
endforeach()
# The library finds these from the path that it was opened by, whatever links that has.
foreach(name libgputap-agent.so libgputap.so.1)
  file(CREATE_LINK ../../${name} ${papi_root}/${name} SYMBOLIC)
endforeach()

add_executable(write_metrics counters/main.cpp)
target_link_libraries(write_metrics PRIVATE gputap_counters)
set_target_properties(write_metrics PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT ${papi_root}/lib/rocprofiler/metrics.xml DEPENDS write_metrics
  COMMAND write_metrics ${papi_root}/lib/rocprofiler/metrics.xml)

# PAPI opens the runtime there too. This one is empty and only needs the machine's, in which dlsym then looks.
# The build may have no runtime to link, so a second empty library lends its name.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(hsa_runtime_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
set_target_properties(hsa_runtime_name PROPERTIES
  OUTPUT_NAME hsa-runtime64 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hsa_runtime_name)
add_library(hsa_runtime_proxy MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(hsa_runtime_proxy PRIVATE -Wl,--push-state,--no-as-needed hsa_runtime_name -Wl,--pop-state)
set_target_properties(hsa_runtime_proxy PROPERTIES OUTPUT_NAME hsa-runtime64 LIBRARY_OUTPUT_DIRECTORY ${papi_root}/lib
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH /opt/rocm/lib)

add_custom_target(papi_root ALL DEPENDS ${papi_root}/lib/rocprofiler/metrics.xml)
add_dependencies(papi_root rocprofiler64 hsa_runtime_proxy)
