# Libraries are linked statically or used as headers, so that the build tree runs on a machine without them.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(GPUTAP_ZSTD libzstd.a REQUIRED)
find_library(GPUTAP_XXHASH libxxhash.a REQUIRED)
find_library(GPUTAP_IBERTY libiberty.a REQUIRED)
find_library(GPUTAP_YAML libyaml.a REQUIRED)
find_library(GPUTAP_PCRE2 libpcre2-8.a REQUIRED)
find_library(GPUTAP_EVENT libevent.a REQUIRED)
find_path(GPUTAP_UTF8_INCLUDE utf8/unchecked.h PATH_SUFFIXES utf8cpp REQUIRED)

find_library(GPUTAP_ZLIB libz.a REQUIRED)
find_library(GPUTAP_SQLITE libsqlite3.a REQUIRED)
find_path(GPUTAP_RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(GPUTAP_PROTOZERO_INCLUDE protozero/pbf_builder.hpp REQUIRED)
add_library(gputap_format_libraries INTERFACE)
target_include_directories(gputap_format_libraries SYSTEM INTERFACE ${GPUTAP_RAPIDJSON_INCLUDE} ${GPUTAP_PROTOZERO_INCLUDE})
target_link_libraries(gputap_format_libraries INTERFACE ${GPUTAP_ZLIB} ${GPUTAP_SQLITE} Threads::Threads ${CMAKE_DL_LIBS})

add_library(gputap_libdw INTERFACE)
foreach(name dw elf lzma bz2)
  find_library(GPUTAP_LIB${name} lib${name}.a REQUIRED)
  target_link_libraries(gputap_libdw INTERFACE ${GPUTAP_LIB${name}})
endforeach()
target_link_libraries(gputap_libdw INTERFACE ${GPUTAP_ZLIB} ${GPUTAP_ZSTD} ${CMAKE_DL_LIBS})

function(gputap_leave_out backend remedy)
  if(GPUTAP_REQUIRE_ALL_BACKENDS)
    message(FATAL_ERROR "The ${backend} back end cannot be built: ${remedy}")
  endif()
  message(NOTICE "gputap: building without the ${backend} back end. To add it, ${remedy}.")
endfunction()

# Back ends need a vendor's headers alone. They find its libraries at run time.

find_path(GPUTAP_OPENCL_INCLUDE CL/cl_layer.h)
if(GPUTAP_OPENCL_INCLUDE)
  set(GPUTAP_HAS_OPENCL ON)
  add_library(gputap_opencl_headers INTERFACE)
  target_include_directories(gputap_opencl_headers SYSTEM INTERFACE ${GPUTAP_OPENCL_INCLUDE})
  target_compile_definitions(gputap_opencl_headers INTERFACE CL_TARGET_OPENCL_VERSION=300)
  foreach(version 1_0 1_1 1_2 2_0 2_1 2_2)
    target_compile_definitions(gputap_opencl_headers INTERFACE CL_USE_DEPRECATED_OPENCL_${version}_APIS)
  endforeach()
  find_library(GPUTAP_OPENCL_LOADER OpenCL)
else()
  gputap_leave_out(OpenCL "install the OpenCL headers")
endif()

find_path(GPUTAP_HSA_INCLUDE hsa/hsa_api_trace.h HINTS $ENV{ROCM_PATH} /opt/rocm PATH_SUFFIXES include)
if(GPUTAP_HSA_INCLUDE)
  set(GPUTAP_HAS_HSA ON)
  include(${CMAKE_CURRENT_LIST_DIR}/HsaFunctions.cmake)
  gputap_generate_hsa_functions(${GPUTAP_HSA_INCLUDE}/hsa/hsa_api_trace.h ${PROJECT_BINARY_DIR}/generated/hsa_table_functions.h)
  add_library(gputap_hsa_headers INTERFACE)
  target_include_directories(gputap_hsa_headers SYSTEM INTERFACE ${GPUTAP_HSA_INCLUDE} ${PROJECT_BINARY_DIR}/generated)
  # Without this, the packaged header looks for its neighbours in a folder that only AMD's source tree has.
  target_compile_definitions(gputap_hsa_headers INTERFACE AMD_INTERNAL_BUILD)
else()
  gputap_leave_out("HIP and HSA" "install libhsa-runtime-dev, or set ROCM_PATH")
endif()

option(GPUTAP_WITH_CUDA "Build the CUDA and NVTX back ends where their headers are found" ON)
set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${PROJECT_SOURCE_DIR}/build-cuda-headers /usr/local/cuda /opt/cuda)
set(cuda_folders include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)
find_path(GPUTAP_CUDA_INCLUDE cuda.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_folders})
find_path(GPUTAP_CUPTI_INCLUDE cupti.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_folders})
find_path(GPUTAP_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_folders})
if(GPUTAP_CUPTI_INCLUDE)
  file(STRINGS ${GPUTAP_CUPTI_INCLUDE}/cupti_version.h cupti_version REGEX "^#define CUPTI_API_VERSION")
  string(REGEX MATCH "[0-9]+" cupti_version "${cupti_version}")
endif()
# 24 is CUDA 12.6, the first with the range profiler. The build serves every libcupti from 12.0 on, whichever headers it was made with.
if(GPUTAP_WITH_CUDA AND GPUTAP_CUDA_INCLUDE AND GPUTAP_NVTX_INCLUDE AND cupti_version GREATER_EQUAL 24)
  set(GPUTAP_HAS_CUDA ON)
  add_library(gputap_cuda_headers INTERFACE)
  target_include_directories(gputap_cuda_headers SYSTEM INTERFACE
    ${GPUTAP_CUPTI_INCLUDE} ${GPUTAP_CUDA_INCLUDE} ${GPUTAP_NVTX_INCLUDE})
  find_program(GPUTAP_NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
elseif(GPUTAP_WITH_CUDA)
  gputap_leave_out("CUDA and NVTX" "set CUDA_HOME to a toolkit of 12.6 or newer, or run ./dev cuda-headers")
endif()

# The patches that log NVIDIA's warps are device code, and need Compute Sanitizer's headers.
find_path(GPUTAP_SANITIZER_INCLUDE sanitizer_patching.h
  HINTS ${cuda_roots} ${PROJECT_SOURCE_DIR}/build-cuda-tools PATH_SUFFIXES compute-sanitizer/include)
if(GPUTAP_NVCC AND GPUTAP_SANITIZER_INCLUDE)
  set(GPUTAP_HAS_PATCHES ON)
  target_include_directories(gputap_cuda_headers SYSTEM INTERFACE ${GPUTAP_SANITIZER_INCLUDE})
elseif(GPUTAP_HAS_CUDA)
  gputap_leave_out("NVIDIA thread trace" "set CUDA_HOME to a toolkit with nvcc and Compute Sanitizer, or run ./dev cuda-tools")
endif()

find_path(GPUTAP_NVML_INCLUDE nvml.h HINTS ${cuda_roots} ${PROJECT_SOURCE_DIR}/build-cuda-tools PATH_SUFFIXES ${cuda_folders})
if(GPUTAP_WITH_CUDA AND GPUTAP_NVML_INCLUDE)
  set(GPUTAP_HAS_NVML ON)
  add_library(gputap_nvml_headers INTERFACE)
  target_include_directories(gputap_nvml_headers SYSTEM INTERFACE ${GPUTAP_NVML_INCLUDE})
elseif(GPUTAP_WITH_CUDA)
  gputap_leave_out("NVIDIA telemetry" "set CUDA_HOME to a toolkit with nvml.h, or run ./dev cuda-tools")
endif()

# The driver does not compile patches from PTX. Code for the first of a generation runs on the rest of it.
function(gputap_compile_patches source result)
  execute_process(COMMAND ${GPUTAP_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  foreach(chip 75 80 90 100 110 120)
    if(known MATCHES "sm_${chip}\n")
      list(APPEND chips -gencode arch=compute_${chip},code=sm_${chip})
    endif()
  endforeach()
  add_custom_command(OUTPUT ${result} DEPENDS ${source} schema/warp_log.h
    COMMAND ${GPUTAP_NVCC} -std=c++17 --fatbin --compile-as-tools-patch ${chips} -I${CMAKE_CURRENT_SOURCE_DIR}
      -I${GPUTAP_SANITIZER_INCLUDE} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${result})
  add_custom_target(gputap_patches ALL DEPENDS ${result})
endfunction()

# Tests and benchmarks have a few kernels. They are left out where there is no nvcc.
if(GPUTAP_NVCC)
  cmake_path(GET GPUTAP_NVCC PARENT_PATH nvcc_folder)
  find_library(GPUTAP_CUDART libcudart_static.a HINTS ${nvcc_folder}/.. PATH_SUFFIXES lib64 lib REQUIRED)
endif()

function(gputap_compile_cuda source result)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu.o)
  # Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
    COMMAND ${GPUTAP_NVCC} -std=c++17 -O2 -lineinfo -Xcompiler -fPIC -I${CMAKE_CURRENT_SOURCE_DIR} -MD -MF ${object}.d
      -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=sm_90
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
  set(${result} ${object} PARENT_SCOPE)
endfunction()
