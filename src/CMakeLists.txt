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

# Inside the application.

gputap_component(agent_core OBJECT FOLDER agent USES gputap_schema Threads::Threads ${CMAKE_DL_LIBS})
gputap_component(markers OBJECT FOLDER backends/markers USES gputap_agent_core)
add_library(gputap-agent SHARED)
target_link_libraries(gputap-agent PRIVATE gputap_agent_core gputap_markers)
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
gputap_component(recorder STATIC FOLDER recorder USES gputap_store gputap_base)
target_compile_definitions(gputap_recorder PUBLIC GPUTAP_VERSION="${PROJECT_VERSION}")
set_property(SOURCE recorder/injection.cpp PROPERTY COMPILE_DEFINITIONS
  GPUTAP_HAS_OPENCL=$<BOOL:${GPUTAP_HAS_OPENCL}> GPUTAP_HAS_CUDA=$<BOOL:${GPUTAP_HAS_CUDA}>)
gputap_component(cli STATIC FOLDER cli USES gputap_analysis gputap_recorder nlohmann_json::nlohmann_json)

add_executable(gputap cli/main.cpp)
target_link_libraries(gputap PRIVATE gputap_cli CLI11::CLI11)

add_executable(gputap-probe probe/main.cpp)
target_link_libraries(gputap-probe PRIVATE roctx64 ${CMAKE_DL_LIBS})
set_target_properties(gputap-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_dependencies(gputap gputap-agent gputap-probe rocprofiler-sdk-roctx)
