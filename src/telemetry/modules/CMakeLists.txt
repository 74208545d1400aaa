# gputap starts those in lib/gputap/telemetry/, and those in its counters/ only for fields that are asked for.

add_custom_target(gputap_modules)
add_library(gputap_module_entry OBJECT entry.cpp)
target_link_libraries(gputap_module_entry PUBLIC gputap_schema ${CMAKE_DL_LIBS})

function(gputap_module target file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE gputap_module_entry)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${folder})
  gputap_injected_library(${target} ${CMAKE_CURRENT_SOURCE_DIR}/module.map)
  add_dependencies(gputap_modules ${target})
endfunction()

gputap_module(host_module gputap/telemetry/host.so host.cpp)
gputap_module(amd_module gputap/telemetry/amd.so amd.cpp)
if(GPUTAP_HAS_NVML)
  gputap_module(nvidia_module gputap/telemetry/nvidia.so nvidia.cpp)
  target_link_libraries(nvidia_module PRIVATE gputap_nvml_headers)
endif()

if(GPUTAP_HAS_HSA)
  add_library(gputap_amd_profiling OBJECT amd_profiling.cpp amd_passes.cpp)
  target_link_libraries(gputap_amd_profiling PUBLIC gputap_counters libgputap)
  gputap_module(amd_profiling_module gputap/telemetry/counters/amd-profiling.so amd_for_gputap.cpp)
  gputap_module(rdc_rocp compat/librdc_rocp.so amd_for_rdc.cpp)
  target_link_libraries(amd_profiling_module PRIVATE gputap_amd_profiling)
  target_link_libraries(rdc_rocp PRIVATE gputap_amd_profiling)
endif()
