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
gputap_component(schema STATIC FOLDER schema)
target_include_directories(gputap_schema PUBLIC ${PROJECT_SOURCE_DIR}/include)
set(built_backends GPUTAP_HAS_OPENCL=$<BOOL:${GPUTAP_HAS_OPENCL}> GPUTAP_HAS_CUDA=$<BOOL:${GPUTAP_HAS_CUDA}>
  GPUTAP_HAS_HSA=$<BOOL:${GPUTAP_HAS_HSA}>)

gputap_component(counters STATIC FOLDER counters USES gputap_schema ${GPUTAP_YAML} ${CMAKE_DL_LIBS})
target_compile_definitions(gputap_counters PRIVATE ${built_backends})
if(GPUTAP_HAS_CUDA)
  target_link_libraries(gputap_counters PRIVATE gputap_cuda_headers)
endif()

# Inside the application.

gputap_component(agent_core OBJECT FOLDER agent USES gputap_counters Threads::Threads ${CMAKE_DL_LIBS})
gputap_component(markers OBJECT FOLDER backends/markers USES gputap_agent_core)
gputap_component(api OBJECT FOLDER api USES gputap_agent_core)
target_compile_definitions(gputap_api PRIVATE ${built_backends})
add_library(gputap-agent SHARED)
target_link_libraries(gputap-agent PRIVATE gputap_agent_core gputap_markers gputap_api)
gputap_injected_library(gputap-agent ${CMAKE_CURRENT_SOURCE_DIR}/agent/exports.map)
if(GPUTAP_HAS_OPENCL)
  gputap_component(opencl OBJECT FOLDER backends/opencl USES gputap_agent_core gputap_opencl_headers)
  target_link_libraries(gputap-agent PRIVATE gputap_opencl)
endif()
if(GPUTAP_HAS_CUDA)
  gputap_component(cuda OBJECT FOLDER backends/cuda USES gputap_agent_core gputap_cuda_headers)
  gputap_component(nvtx OBJECT FOLDER backends/nvtx USES gputap_markers gputap_cuda_headers)
  target_link_libraries(gputap-agent PRIVATE gputap_cuda gputap_nvtx)
endif()

if(GPUTAP_HAS_HSA)
  gputap_component(hsa OBJECT FOLDER backends/hsa USES gputap_agent_core gputap_hsa_headers)
  target_link_libraries(gputap-agent PRIVATE gputap_hsa)
  # Programs pass AMD's extensions as values that the standard's enums do not have.
  target_compile_options(gputap_hsa PRIVATE -fno-sanitize=enum)
  set(hsa_tool compat/hsa_tool.cpp)
endif()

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
  target_include_directories(roctracer64 INTERFACE ${PROJECT_SOURCE_DIR}/include/gputap/compat)
  target_link_options(roctracer64 PRIVATE -Wl,-Bsymbolic-functions)
  set_target_properties(roctracer64 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat)
endif()

function(gputap_roctx_library name soversion)
  add_library(${name} SHARED compat/roctx/roctx.cpp ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${name} PROPERTIES
    SOVERSION ${soversion} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat)
  gputap_injected_library(${name} ${CMAKE_CURRENT_SOURCE_DIR}/compat/roctx/lib${name}.map)
endfunction()
gputap_roctx_library(roctx64 4)
gputap_roctx_library(rocprofiler-sdk-roctx 1 compat/roctx/sdk.cpp)

# Outside it.

gputap_component(store STATIC FOLDER store USES gputap_schema ${GPUTAP_ZSTD} ${GPUTAP_XXHASH})
gputap_component(analysis STATIC FOLDER analysis USES gputap_store gputap_base ${GPUTAP_IBERTY})
target_include_directories(gputap_analysis SYSTEM PRIVATE ${GPUTAP_UTF8_INCLUDE})
gputap_component(formats STATIC FOLDER formats USES gputap_analysis gputap_format_libraries)
# RapidJSON 1.1 adds to a null pointer to see whether its stack must grow.
target_compile_options(gputap_formats PRIVATE -fno-sanitize=pointer-overflow)
gputap_component(formats_in STATIC FOLDER formats/in USES gputap_formats)
gputap_component(formats_out STATIC FOLDER formats/out USES gputap_formats_in)
gputap_component(recorder STATIC FOLDER recorder USES gputap_counters gputap_store gputap_base)
target_compile_definitions(gputap_recorder PUBLIC GPUTAP_VERSION="${PROJECT_VERSION}")
target_compile_definitions(gputap_recorder PRIVATE ${built_backends})
gputap_component(cli STATIC FOLDER cli USES gputap_formats_out gputap_recorder nlohmann_json::nlohmann_json)

add_executable(gputap cli/main.cpp)
target_link_libraries(gputap PRIVATE gputap_cli CLI11::CLI11)

add_executable(gputap-probe probe/main.cpp)
target_link_libraries(gputap-probe PRIVATE roctx64 ${CMAKE_DL_LIBS})
set_target_properties(gputap-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_dependencies(gputap gputap-agent libgputap gputap-probe rocprofiler-sdk-roctx)
