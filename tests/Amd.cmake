# What the AMD tests run: the real runtimes, on the simulated device.

find_program(GPUTAP_HIPCC hipcc)
find_library(GPUTAP_HIP amdhip64)
find_library(GPUTAP_HSA hsa-runtime64)
find_path(GPUTAP_DRM_INCLUDE libdrm/amdgpu.h)
if(NOT GPUTAP_HIPCC OR NOT GPUTAP_HIP OR NOT GPUTAP_HSA OR NOT GPUTAP_DRM_INCLUDE)
  gputap_leave_out("tests of the HSA" "install hipcc, libamdhip64-dev and libdrm-dev")
  return()
endif()

add_subdirectory(amdsim)
add_dependencies(test_programs amdsim)

set(hip_kernels ${CMAKE_CURRENT_SOURCE_DIR}/programs/hip_kernels.hip)
set(hipcc ${GPUTAP_HIPCC} -std=c++17 -O1 -gline-tables-only --offload-arch=gfx90a -x hip -c ${hip_kernels})
add_custom_command(OUTPUT hip_kernels.o hip_kernels.hsaco DEPENDS ${hip_kernels} programs/hip_kernels.h
  COMMAND ${hipcc} -fPIC -o hip_kernels.o
  COMMAND ${hipcc} --cuda-device-only --no-gpu-bundle-output -o hip_kernels.hsaco)

add_library(hip_verbs OBJECT programs/hip_app.cpp hip_kernels.hsaco)
target_compile_definitions(hip_verbs PUBLIC __HIP_PLATFORM_AMD__)

function(hip_program name library)
  test_program(${name} SOURCES ${CMAKE_CURRENT_BINARY_DIR}/hip_kernels.o USES hip_verbs script roctx64 ${library})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  # The simulated device looks for its kernels' stand-ins among the program's symbols.
  target_link_options(${name} PRIVATE -Wl,--export-dynamic-symbol=amdsim_host_* -Wl,--allow-shlib-undefined)
endfunction()
hip_program(hip_app ${GPUTAP_HIP})
# conda-forge's HIP has no headers or compiler, and runs the same objects.
set(rocm6_hip ${PROJECT_SOURCE_DIR}/build-rocm6/lib/libamdhip64.so)
if(EXISTS ${rocm6_hip})
  hip_program(hip_app_rocm6 ${rocm6_hip})
endif()

test_program(hsa_app SOURCES programs/hsa_app.cpp USES script roctx64 ${GPUTAP_HSA})
test_program(stand_in_aqlprofile TYPE MODULE SOURCES stand_ins/libaqlprofile.cpp stand_ins/aqlprofile_trace.cpp
  USES gputap_hsa_headers FOLDER aqlprofile NAME hsa-amd-aqlprofile64 SOVERSION 1)
add_library(stand_in_decoder MODULE stand_ins/trace_decoder.cpp)
set_target_properties(stand_in_decoder PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/decoder OUTPUT_NAME rocprof-trace-decoder)
test_program(rdc_host TYPE MODULE SOURCES programs/rdc_host.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
test_program(rdc_bootstrap TYPE MODULE SOURCES programs/rdc_bootstrap.cpp)
test_program(load_order SOURCES programs/load_order.cpp USES script roctx64)
test_program(intercepting_tool TYPE MODULE SOURCES programs/intercepting_tool.cpp ../src/backends/hsa/tables.cpp
  USES gputap_hsa_headers)
# The benchmarks use these two as well.
if(NOT GPUTAP_SANITIZE)
  target_compile_options(hsa_app PRIVATE -O2)
  target_compile_options(intercepting_tool PRIVATE -O2)
endif()
# It takes HIP from the program, whichever version that has.
test_program(roctracer_client TYPE MODULE SOURCES programs/roctracer_client.cpp USES roctracer64)
target_compile_definitions(roctracer_client PRIVATE __HIP_PLATFORM_AMD__)
