# One target for each folder. Its links are the only folders that it may use, and
# tests/system/test_build.py checks the includes against them.

function(gputap_component name type)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FOLDER" "USES")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDER}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(gputap_${name} ${type} ${sources})
  target_include_directories(gputap_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gputap_${name} PUBLIC ${arg_USES})
  set_target_properties(gputap_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

gputap_component(base STATIC FOLDER base)
target_include_directories(gputap_base SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
gputap_component(text STATIC FOLDER base/text USES ${GPUTAP_IBERTY})
target_include_directories(gputap_text SYSTEM PRIVATE ${GPUTAP_UTF8_INCLUDE})
gputap_component(schema STATIC FOLDER schema)
target_include_directories(gputap_schema PUBLIC ${PROJECT_SOURCE_DIR}/include)
set(built_backends GPUTAP_HAS_OPENCL=$<BOOL:${GPUTAP_HAS_OPENCL}> GPUTAP_HAS_CUDA=$<BOOL:${GPUTAP_HAS_CUDA}>
  GPUTAP_HAS_HSA=$<BOOL:${GPUTAP_HAS_HSA}> GPUTAP_HAS_PATCHES=$<BOOL:${GPUTAP_HAS_PATCHES}>)

gputap_component(counters STATIC FOLDER counters USES gputap_schema gputap_text ${GPUTAP_YAML} ${GPUTAP_PCRE2}
  ${CMAKE_DL_LIBS})
target_compile_definitions(gputap_counters PRIVATE ${built_backends})
if(GPUTAP_HAS_CUDA)
  target_link_libraries(gputap_counters PRIVATE gputap_cuda_headers)
endif()

# Inside the application.

gputap_component(inject_core OBJECT FOLDER inject/core USES gputap_counters Threads::Threads ${CMAKE_DL_LIBS})
gputap_component(stacks OBJECT FOLDER inject/stacks USES gputap_inject_core)
target_include_directories(gputap_stacks SYSTEM PRIVATE ${GPUTAP_UTF8_INCLUDE})
gputap_component(frameworks OBJECT FOLDER inject/frameworks USES gputap_inject_core)
gputap_component(backends_common OBJECT FOLDER inject/backends/common USES gputap_inject_core)
gputap_component(markers OBJECT FOLDER inject/backends/markers USES gputap_inject_core)
gputap_component(nccl OBJECT FOLDER inject/backends/nccl USES gputap_inject_core)
gputap_component(api OBJECT FOLDER inject/api USES gputap_inject_core)
add_library(gputap-agent SHARED)
target_link_libraries(gputap-agent PRIVATE gputap_inject_core gputap_stacks gputap_frameworks gputap_backends_common
  gputap_markers gputap_nccl gputap_api)
gputap_injected_library(gputap-agent ${CMAKE_CURRENT_SOURCE_DIR}/inject/core/exports.map)
if(GPUTAP_HAS_OPENCL)
  gputap_component(opencl OBJECT FOLDER inject/backends/opencl USES gputap_inject_core gputap_opencl_headers)
  target_link_libraries(gputap-agent PRIVATE gputap_opencl)
endif()
if(GPUTAP_HAS_CUDA)
  gputap_component(cuda OBJECT FOLDER inject/backends/cuda USES gputap_inject_core gputap_cuda_headers)
  gputap_component(nvtx OBJECT FOLDER inject/backends/nvtx USES gputap_markers gputap_cuda_headers)
  target_include_directories(gputap_nvtx SYSTEM PRIVATE ${GPUTAP_RAPIDJSON_INCLUDE})
  target_compile_options(gputap_nvtx PRIVATE -fno-sanitize=pointer-overflow)
  target_link_libraries(gputap-agent PRIVATE gputap_cuda gputap_nvtx)
  target_compile_definitions(gputap_cuda PRIVATE ${built_backends})
endif()
if(GPUTAP_HAS_PATCHES)
  target_sources(gputap_cuda PRIVATE inject/backends/cuda/patching/device_log.cpp inject/backends/cuda/patching/warp_tracer.cpp)
  gputap_compile_patches(inject/backends/cuda/patching/patches.cu ${PROJECT_BINARY_DIR}/lib/gputap-patches.fatbin)
endif()

if(GPUTAP_HAS_HSA)
  gputap_component(hsa OBJECT FOLDER inject/backends/hsa USES gputap_inject_core gputap_hsa_headers)
  target_link_libraries(gputap-agent PRIVATE gputap_hsa)
  # Programs pass AMD's extensions as values that the standard's enums do not have.
  target_compile_options(gputap_hsa PRIVATE -fno-sanitize=enum)
  set(hsa_tool compat/hsa_tool.cpp)
endif()

set(compat_headers ${PROJECT_SOURCE_DIR}/include/gputap/compat ${PROJECT_SOURCE_DIR}/include/gputap/compat/roctracer)

# A library that programs link, and that passes their calls on to the agent.
function(gputap_front_library target name soversion symbols)
  add_library(${target} SHARED ${ARGN} ${hsa_tool})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE gputap-agent)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion})
  gputap_injected_library(${target} ${CMAKE_CURRENT_SOURCE_DIR}/${symbols})
endfunction()
gputap_front_library(libgputap gputap 1 compat/libgputap/libgputap.map compat/libgputap/functions.cpp)
target_include_directories(libgputap INTERFACE ${PROJECT_SOURCE_DIR}/include)
add_library(gputap::gputap ALIAS libgputap)
if(GPUTAP_HAS_HSA)
  file(GLOB roctracer_sources CONFIGURE_DEPENDS compat/roctracer/*.cpp)
  gputap_front_library(roctracer64 roctracer64 4 compat/roctracer/libroctracer64.map ${roctracer_sources})
  target_include_directories(roctracer64 INTERFACE ${compat_headers})
  add_library(gputap::roctracer64 ALIAS roctracer64)
  target_link_options(roctracer64 PRIVATE -Wl,-Bsymbolic-functions)
  set_target_properties(roctracer64 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat)

  file(GLOB rocprofiler_v1_sources CONFIGURE_DEPENDS compat/rocprofiler_v1/*.cpp)
  gputap_front_library(rocprofiler64 rocprofiler64 1 compat/rocprofiler_v1/librocprofiler64.map ${rocprofiler_v1_sources})
  target_include_directories(rocprofiler64 INTERFACE
    ${PROJECT_SOURCE_DIR}/include/gputap/compat ${PROJECT_SOURCE_DIR}/include/gputap/compat/rocprofiler)
  add_library(gputap::rocprofiler64 ALIAS rocprofiler64)
  target_link_libraries(rocprofiler64 PRIVATE gputap_text gputap_hsa_headers)
  target_compile_definitions(rocprofiler64 PRIVATE GPUTAP_OWN_ON_LOAD)
  include(${PROJECT_SOURCE_DIR}/cmake/PapiRoot.cmake)

  file(GLOB rocprofiler_v2_sources CONFIGURE_DEPENDS compat/rocprofiler_v2/*.cpp)
  gputap_front_library(rocprofiler64v2 rocprofiler64 2 compat/rocprofiler_v2/librocprofiler64.map ${rocprofiler_v2_sources})
  target_include_directories(rocprofiler64v2 INTERFACE
    ${PROJECT_SOURCE_DIR}/include/gputap/compat ${PROJECT_SOURCE_DIR}/include/gputap/compat/rocprofiler/v2)
  add_library(gputap::rocprofiler64v2 ALIAS rocprofiler64v2)
  target_link_libraries(rocprofiler64v2 PRIVATE gputap_hsa_headers)
  # The usual link name is version 1's.
  set_property(TARGET rocprofiler64v2 PROPERTY SOVERSION)
  set_property(TARGET rocprofiler64v2 PROPERTY SUFFIX .so.2)
  file(CREATE_LINK librocprofiler64.so.2 ${PROJECT_BINARY_DIR}/lib/compat/librocprofiler64v2.so SYMBOLIC)

  foreach(target rocprofiler64 rocprofiler64v2)
    # Clients written in C pass any number as an enum.
    target_compile_options(${target} PRIVATE -fno-sanitize=enum)
    target_link_options(${target} PRIVATE -Wl,-Bsymbolic-functions)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat)
  endforeach()
endif()

function(gputap_roctx_library name soversion)
  add_library(${name} SHARED compat/roctx/roctx.cpp ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${name} PROPERTIES
    SOVERSION ${soversion} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat)
  gputap_injected_library(${name} ${CMAKE_CURRENT_SOURCE_DIR}/compat/roctx/lib${name}.map)
endfunction()
gputap_roctx_library(roctx64 4)
target_include_directories(roctx64 INTERFACE ${compat_headers})
add_library(gputap::roctx64 ALIAS roctx64)
gputap_roctx_library(rocprofiler-sdk-roctx 1 compat/roctx/sdk.cpp)

# Outside it.

gputap_component(store STATIC FOLDER store USES gputap_schema ${GPUTAP_ZSTD} ${GPUTAP_XXHASH})
gputap_component(waves STATIC FOLDER waves USES gputap_store gputap_counters gputap_base)
target_compile_definitions(gputap_waves PRIVATE ${built_backends})
if(GPUTAP_HAS_CUDA)
  target_link_libraries(gputap_waves PRIVATE gputap_cuda_headers)
endif()
# Apart from the rest of base/text, which is also linked into applications.
gputap_component(output STATIC FOLDER base/text/output USES gputap_base gputap_text)
gputap_component(sqlite STATIC FOLDER base/sqlite USES gputap_base gputap_schema gputap_format_libraries)
gputap_component(http STATIC FOLDER base/http USES gputap_base ${GPUTAP_EVENT})
gputap_component(trace STATIC FOLDER trace USES gputap_store gputap_base Boost::headers Threads::Threads)
gputap_component(model STATIC FOLDER model USES gputap_trace gputap_text)
target_include_directories(gputap_model SYSTEM PRIVATE ${GPUTAP_RAPIDJSON_INCLUDE})
target_compile_options(gputap_model PRIVATE -fno-sanitize=pointer-overflow)
gputap_component(replay STATIC FOLDER replay USES gputap_model gputap_counters)
gputap_component(advice STATIC FOLDER analysis/advice USES gputap_replay)
gputap_component(analysis STATIC FOLDER analysis USES gputap_advice)
# A damaged file's times can overflow the cost table's signed sums.
target_compile_options(gputap_analysis PRIVATE -fwrapv)
# These two use each other.
gputap_component(ranks STATIC FOLDER analysis/ranks USES gputap_analysis)
target_link_libraries(gputap_analysis PUBLIC gputap_ranks)
gputap_component(comparison STATIC FOLDER analysis/comparison USES gputap_analysis)
set_source_files_properties(analysis/comparison/student.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
gputap_component(import STATIC FOLDER import USES gputap_waves gputap_text gputap_sqlite Boost::headers)
# RapidJSON 1.1 adds to a null pointer to see whether its stack must grow.
target_compile_options(gputap_import PRIVATE -fno-sanitize=pointer-overflow)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  # Its document.h has a member that cannot be compiled, and that nothing uses.
  set_property(TARGET gputap_model gputap_import APPEND PROPERTY
    COMPILE_OPTIONS -fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20)
endif()
gputap_component(tables STATIC FOLDER tables USES gputap_model)
gputap_component(export STATIC FOLDER export USES gputap_import gputap_tables)
gputap_component(query STATIC FOLDER query USES gputap_tables gputap_sqlite)
gputap_component(telemetry STATIC FOLDER telemetry USES gputap_counters gputap_http)
target_include_directories(gputap_telemetry SYSTEM PRIVATE ${GPUTAP_UTF8_INCLUDE})
gputap_component(monitor STATIC FOLDER telemetry/monitor USES gputap_telemetry gputap_output nlohmann_json::nlohmann_json)
gputap_component(record STATIC FOLDER record USES gputap_waves gputap_telemetry gputap_libdw)
target_compile_definitions(gputap_record PUBLIC GPUTAP_VERSION="${PROJECT_VERSION}")
target_compile_definitions(gputap_record PRIVATE ${built_backends})
gputap_component(setup STATIC FOLDER record/setup USES gputap_record gputap_output)
gputap_component(report STATIC FOLDER report USES gputap_output gputap_comparison gputap_counters nlohmann_json::nlohmann_json)
gputap_component(timeline STATIC FOLDER timeline USES gputap_analysis gputap_output gputap_format_libraries)
gputap_component(page STATIC FOLDER page USES gputap_report gputap_timeline gputap_web)
gputap_component(view STATIC FOLDER view USES gputap_page gputap_query gputap_import gputap_http)
gputap_component(cli STATIC FOLDER cli USES gputap_view gputap_export gputap_setup gputap_monitor)
gputap_component(rocprof STATIC FOLDER cli/rocprof USES gputap_cli)

file(GLOB main_sources CONFIGURE_DEPENDS cli/main/*.cpp)
add_executable(gputap ${main_sources})
target_link_libraries(gputap PRIVATE gputap_rocprof CLI11::CLI11)

add_executable(gputap-probe record/probe/main.cpp)
target_link_libraries(gputap-probe PRIVATE roctx64 ${CMAKE_DL_LIBS})
set_target_properties(gputap-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(gputap-module-runner telemetry/main.cpp)
target_link_libraries(gputap-module-runner PRIVATE gputap_schema Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(gputap-module-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_subdirectory(telemetry/modules)

add_dependencies(gputap gputap-agent libgputap gputap-probe gputap-module-runner gputap_modules rocprofiler-sdk-roctx)
