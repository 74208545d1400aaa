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
add_library(hip_transfers OBJECT programs/hip_transfers.cpp)
add_library(hsa_verbs OBJECT programs/hsa_app.cpp)
target_compile_definitions(hip_verbs PRIVATE __HIP_PLATFORM_AMD__)
target_compile_definitions(hip_transfers PRIVATE __HIP_PLATFORM_AMD__)

function(amd_programs suffix hip hsa transfers)
  test_program(hip_app${suffix} SOURCES ${CMAKE_CURRENT_BINARY_DIR}/hip_kernels.o USES hip_verbs ${transfers} script roctx64 ${hip})
  test_program(hsa_app${suffix} USES hsa_verbs script roctx64 ${hsa})
  set_target_properties(hip_app${suffix} hsa_app${suffix} PROPERTIES LINKER_LANGUAGE CXX)
  # The simulated device looks for its kernels' stand-ins among the program's symbols.
  target_link_options(hip_app${suffix} PRIVATE -Wl,--export-dynamic-symbol=amdsim_host_*,--export-dynamic-symbol=stand_in_*
    -Wl,--allow-shlib-undefined)
  target_link_options(hsa_app${suffix} PRIVATE -Wl,--allow-shlib-undefined)
  test_program(load_order${suffix} USES load_order_steps script roctx64)
endfunction()
add_library(load_order_steps OBJECT programs/load_order.cpp)
amd_programs("" ${GPUTAP_HIP} ${GPUTAP_HSA} hip_transfers)

# The releases that ./dev rocm has fetched run the same objects.
foreach(version 6.3 6.4 7.2)
  set(tree ${PROJECT_SOURCE_DIR}/build-rocm-${version})
  set(suffix _rocm${version})
  if(NOT EXISTS ${tree}/lib/libamdhip64.so)
    continue()
  elseif(NOT EXISTS ${tree}/root)
    # conda-forge's has no headers.
    amd_programs(${suffix} ${tree}/lib/libamdhip64.so ${tree}/lib/libhsa-runtime64.so hip_transfers)
  elseif(NOT GPUTAP_SANITIZE)
    add_library(hip_transfers${suffix} OBJECT programs/hip_transfers.cpp)
    target_compile_definitions(hip_transfers${suffix} PRIVATE __HIP_PLATFORM_AMD__)
    target_include_directories(hip_transfers${suffix} SYSTEM PRIVATE ${tree}/include)
    amd_programs(${suffix} ${tree}/lib/libamdhip64.so ${tree}/lib/libhsa-runtime64.so hip_transfers${suffix})
    # Debian's need their own C library, and so its loader. The older kind of search path also holds for what
    # other libraries open. HIP programs get AMD's own aqlprofile, where there is one.
    set(libraries ${tree}/root/usr/lib/x86_64-linux-gnu)
    set_target_properties(hsa_app${suffix} load_order${suffix} PROPERTIES BUILD_RPATH ${libraries})
    set_target_properties(hip_app${suffix} PROPERTIES BUILD_RPATH "${libraries};${tree}/aqlprofile")
    foreach(name hip_app hsa_app load_order)
      target_link_options(${name}${suffix} PRIVATE
        -Wl,--dynamic-linker=${libraries}/ld-linux-x86-64.so.2 -Wl,--disable-new-dtags)
    endforeach()
  endif()
endforeach()

test_program(stand_in_amd_opencl TYPE MODULE SOURCES stand_ins/amd_opencl.cpp USES hsa_verbs script roctx64 ${GPUTAP_HSA})
set_target_properties(stand_in_amd_opencl PROPERTIES OUTPUT_NAME amdocl64)
target_link_options(stand_in_amd_opencl PRIVATE -Wl,-Bsymbolic)
test_program(stand_in_rocm10 TYPE MODULE SOURCES stand_ins/rocm10.cpp USES ${CMAKE_DL_LIBS})
target_compile_definitions(stand_in_rocm10 PRIVATE GPUTAP_LIBRARY="$<TARGET_FILE:libgputap>")
test_program(stand_in_sdk TYPE MODULE SOURCES stand_ins/rocprofiler_sdk.cpp USES ${CMAKE_DL_LIBS})
foreach(target hsa_verbs stand_in_rocm10 stand_in_sdk)
  target_link_libraries(${target} PRIVATE gputap_hsa_headers)
endforeach()
test_program(stand_in_aqlprofile TYPE MODULE SOURCES stand_ins/libaqlprofile.cpp stand_ins/aqlprofile_trace.cpp
  USES gputap_hsa_headers FOLDER aqlprofile NAME hsa-amd-aqlprofile64 SOVERSION 1)
add_library(stand_in_decoder MODULE stand_ins/trace_decoder.cpp)
set_target_properties(stand_in_decoder PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/decoder OUTPUT_NAME rocprof-trace-decoder)
test_program(rdc_host TYPE MODULE SOURCES programs/rdc_host.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
test_program(rdc_bootstrap TYPE MODULE SOURCES programs/rdc_bootstrap.cpp)
test_program(intercepting_tool TYPE MODULE SOURCES programs/intercepting_tool.cpp ../src/inject/backends/hsa/tables.cpp
  USES gputap_hsa_headers)
# The benchmarks use these two as well.
if(NOT GPUTAP_SANITIZE)
  target_compile_options(hsa_verbs PRIVATE -O2)
  target_compile_options(intercepting_tool PRIVATE -O2)
endif()
# It takes HIP from the program, whichever version that has.
test_program(roctracer_client TYPE MODULE SOURCES programs/roctracer_client.cpp USES roctracer64)
target_compile_definitions(roctracer_client PRIVATE __HIP_PLATFORM_AMD__)
foreach(name rocprofiler_v1_counters rocprofiler_v1_tool)
  test_program(${name} TYPE MODULE SOURCES programs/${name}.cpp USES gputap_hsa_headers ${CMAKE_DL_LIBS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include/gputap/compat)
  add_dependencies(${name} papi_root)
endforeach()
