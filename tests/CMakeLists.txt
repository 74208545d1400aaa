find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
include_directories(. ../src ../include)
# Test code gains nothing from the optimiser, which triples its build time.
add_compile_options(-O0)

add_library(fuzz_targets STATIC fuzz/targets.cpp fuzz/foreign_targets.cpp fuzz/counter_targets.cpp fuzz/wave_targets.cpp
  fuzz/telemetry_targets.cpp fuzz/secret_targets.cpp fuzz/injection_targets.cpp fuzz/xla_targets.cpp
  ../src/inject/backends/nvtx/xla_sources.cpp)
target_link_libraries(fuzz_targets PUBLIC gputap_rocprof)

add_executable(unit_tests ../src/inject/core/chunk_writer.cpp ../src/inject/core/thread_strings.cpp)
if(GPUTAP_SANITIZE STREQUAL thread)
  # These cover all that has threads.
  target_sources(unit_tests PRIVATE unit/pool_test.cpp unit/native_frames_test.cpp unit/trace_test.cpp
    unit/timeline_test.cpp unit/sink_test.cpp ../src/export/sink.cpp ../src/import/json_text.cpp)
  target_link_libraries(unit_tests PRIVATE gputap_record gputap_timeline ${GPUTAP_ZLIB} GTest::gmock_main)
  target_include_directories(unit_tests SYSTEM PRIVATE ${GPUTAP_RAPIDJSON_INCLUDE})
else()
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
  target_sources(unit_tests PRIVATE ${unit_sources})
  target_link_libraries(unit_tests PRIVATE fuzz_targets GTest::gmock_main rapidcheck)
  target_compile_definitions(unit_tests PRIVATE GPUTAP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
    GPUTAP_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
  add_dependencies(unit_tests gputap-module-runner host_module rdc_module)
  if(GPUTAP_HAS_HSA)
    target_sources(unit_tests PRIVATE unit/amd/hsa_test.cpp ../src/inject/backends/hsa/tables.cpp)
    target_link_libraries(unit_tests PRIVATE gputap_hsa_headers)
  endif()
endif()
add_test(NAME unit COMMAND unit_tests)

if(GPUTAP_SANITIZE MATCHES fuzzer)
  foreach(target trace_file trace_block messages name kineto rocprof_json csv database formula metrics input period
      tokens warp_log listing decoded telemetry_input secrets injection xla xplane xla_json proton legacy_autograd nsight_csv)
    add_executable(fuzz_${target} fuzz/main.cpp)
    target_compile_definitions(fuzz_${target} PRIVATE GPUTAP_FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE fuzz_targets -fsanitize=fuzzer)
  endforeach()
endif()

# What the tests in system/ and gpu/ run. A stand-in must not lend its C++ runtime to what links it.
add_link_options(-Wl,--exclude-libs,libstdc++.a:libgcc_eh.a)
# All that has threads, or runs beside the agent's.
add_custom_target(test_programs ALL)
add_dependencies(test_programs unit_tests gputap-probe gputap-module-runner gputap_modules libgputap rocprofiler-sdk-roctx
  kernel_summary call_log)
function(test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TYPE;FOLDER;NAME;SOVERSION" "SOURCES;USES")
  if(arg_TYPE)
    add_library(${name} ${arg_TYPE} ${arg_SOURCES})
  else()
    add_executable(${name} ${arg_SOURCES})
  endif()
  target_link_libraries(${name} PRIVATE ${arg_USES})
  if(arg_FOLDER)
    set_target_properties(${name} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${arg_FOLDER} OUTPUT_NAME ${arg_NAME} SOVERSION ${arg_SOVERSION})
  endif()
  add_dependencies(test_programs ${name})
endfunction()

add_library(script OBJECT programs/script.cpp)
target_link_libraries(script PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(trace_dump programs/trace_dump.cpp)
target_link_libraries(trace_dump PRIVATE gputap_store nlohmann_json::nlohmann_json)

add_library(faulty_plugin MODULE programs/faulty_plugin.cpp)

test_program(rdc_module TYPE MODULE SOURCES programs/rdc_module.cpp)
if(GPUTAP_HAS_NVML)
  test_program(stand_in_nvml TYPE SHARED SOURCES stand_ins/libnvml.cpp USES gputap_nvml_headers
    FOLDER nvml NAME nvidia-ml SOVERSION 1)
endif()

test_program(module_host SOURCES programs/module_host.cpp USES ${CMAKE_DL_LIBS})
test_program(python_host SOURCES programs/python_host.cpp USES script roctx64)
test_program(marker_app SOURCES programs/marker_app.cpp USES script roctx64)
test_program(marker_module TYPE MODULE SOURCES programs/marker_app.cpp USES script rocprofiler-sdk-roctx)
test_program(amd_roctx TYPE SHARED SOURCES stand_ins/amd_roctx.cpp FOLDER amd NAME roctx64 SOVERSION 4)
target_link_options(amd_roctx PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/compat/roctx/libroctx64.map)

test_program(stand_in_autograd TYPE SHARED SOURCES stand_ins/autograd_engine.cpp USES Threads::Threads)
test_program(autograd_module TYPE MODULE SOURCES stand_ins/autograd_caller.cpp USES stand_in_autograd)
if(NOT GPUTAP_SANITIZE)
  # An exception passes between them, so they share the system's C++ runtime, as PyTorch's libraries do.
  set_target_properties(stand_in_autograd autograd_module PROPERTIES LINK_OPTIONS "")
endif()

test_program(stand_in_nccl TYPE SHARED SOURCES stand_ins/libnccl.cpp USES Threads::Threads)
test_program(nccl_client TYPE MODULE SOURCES programs/nccl_client.cpp USES stand_in_nccl ${CMAKE_DL_LIBS})

test_program(api_client TYPE MODULE SOURCES programs/api_client.cpp USES libgputap nlohmann_json::nlohmann_json)
test_program(api_tests SOURCES api/api_test.cpp USES libgputap roctx64 GTest::gmock_main)
add_test(NAME api COMMAND api_tests)

if(GPUTAP_HAS_HSA)
  include(Amd.cmake)
  test_program(rocprofiler_v2_client TYPE MODULE SOURCES programs/rocprofiler_v2_client.cpp USES rocprofiler64v2 roctx64)
  target_compile_options(rocprofiler_v2_client PRIVATE -fno-sanitize=enum)
endif()

if(GPUTAP_OPENCL_LOADER)
  add_dependencies(test_programs gputap-demo)
  set(opencl script roctx64 gputap_opencl_headers ${GPUTAP_OPENCL_LOADER})
  test_program(opencl_app SOURCES programs/opencl_app.cpp USES ${opencl})
  target_compile_options(opencl_app PRIVATE -g1)
  test_program(opencl_module TYPE MODULE SOURCES programs/opencl_app.cpp USES ${opencl})
  test_program(opencl_extensions TYPE MODULE SOURCES stand_ins/opencl_extensions.cpp USES gputap_opencl_headers)
  test_program(user_tool TYPE MODULE SOURCES stand_ins/user_tool.cpp USES gputap_opencl_headers)
endif()

if(GPUTAP_HAS_CUDA)
  target_link_libraries(marker_app PRIVATE gputap_cuda_headers)
  target_compile_definitions(marker_app PRIVATE GPUTAP_HAS_NVTX)
  if(cupti_version GREATER_EQUAL 130000)
    test_program(nvtx_payloads SOURCES programs/nvtx_payloads.cpp USES script roctx64 gputap_cuda_headers)
    test_program(xla_ranges TYPE MODULE SOURCES stand_ins/xla_ranges.cpp USES gputap_cuda_headers ${CMAKE_DL_LIBS})
  endif()

  test_program(stand_in_cuda TYPE SHARED SOURCES stand_ins/libcuda.cpp stand_ins/driver_entries.cpp USES gputap_cuda_headers
    FOLDER driver NAME cuda SOVERSION 1)
  # libcupti.cpp is initialised last, as it attaches to a driver in which threads may be launching.
  test_program(stand_in_cupti TYPE SHARED SOURCES stand_ins/cupti_profiler.cpp stand_ins/cupti_pc_sampling.cpp
    stand_ins/libcupti.cpp USES gputap_cuda_headers stand_in_cuda FOLDER cupti NAME cupti SOVERSION 13)
  test_program(cuda_app_stand_in SOURCES programs/cuda_app.cpp stand_ins/cuda_device.cpp
    USES script roctx64 gputap_cuda_headers stand_in_cuda)
  target_link_options(cuda_app_stand_in PRIVATE -Wl,--export-dynamic-symbol=stand_in_*)
  test_program(cuda_module_stand_in TYPE MODULE SOURCES programs/cuda_app.cpp stand_ins/cuda_device.cpp
    USES script roctx64 gputap_cuda_headers stand_in_cuda)
  test_program(stand_in_torch TYPE SHARED SOURCES stand_ins/libtorch.cpp FOLDER torch NAME torch_cpu SOVERSION 2)
  test_program(torch_app SOURCES programs/torch_app.cpp stand_ins/cuda_device.cpp
    USES script roctx64 gputap_cuda_headers stand_in_cuda stand_in_torch)
  # It has no search path, so it takes the stand-in or the real libcupti, whichever a test offers.
  test_program(cupti_guest TYPE MODULE SOURCES programs/cupti_guest.cpp USES gputap_cuda_headers stand_in_cupti)
  set_target_properties(cupti_guest PROPERTIES SKIP_BUILD_RPATH ON)
endif()

if(GPUTAP_HAS_PATCHES)
  add_dependencies(test_programs gputap_patches)
  test_program(stand_in_sanitizer TYPE MODULE SOURCES stand_ins/libsanitizer.cpp USES gputap_cuda_headers stand_in_cuda)
endif()

if(GPUTAP_NVCC AND NOT GPUTAP_SANITIZE)
  gputap_compile_cuda(programs/cuda_device.cu device_object)
  test_program(cuda_app SOURCES programs/cuda_app.cpp ${device_object} USES script roctx64 ${GPUTAP_CUDART} rt)
  if(cupti_version GREATER_EQUAL 130000)
    set(needs_cuda_13 cuda_features)
  endif()
  foreach(name known_kernels planted_kernels ${needs_cuda_13})
    gputap_compile_cuda(programs/${name}.cu object)
    test_program(${name} SOURCES ${object} USES ${GPUTAP_CUDART} rt Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endforeach()
endif()
