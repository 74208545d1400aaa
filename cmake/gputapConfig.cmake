# find_package(gputap) gives gputap::gputap, and a target for each drop-in library, such as gputap::roctracer64.

function(_gputap_import name library)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  if(EXISTS "${prefix}/lib/${library}" AND NOT TARGET gputap::${name})
    list(TRANSFORM ARGN PREPEND "${prefix}/")
    add_library(gputap::${name} SHARED IMPORTED)
    set_target_properties(gputap::${name} PROPERTIES
      IMPORTED_LOCATION "${prefix}/lib/${library}" INTERFACE_INCLUDE_DIRECTORIES "${ARGN}")
  endif()
endfunction()

_gputap_import(gputap libgputap.so.1 include)
_gputap_import(roctracer64 compat/libroctracer64.so.4 include/gputap/compat include/gputap/compat/roctracer)
_gputap_import(rocprofiler64 compat/librocprofiler64.so.1 include/gputap/compat include/gputap/compat/rocprofiler)
_gputap_import(rocprofiler64v2 compat/librocprofiler64.so.2 include/gputap/compat include/gputap/compat/rocprofiler/v2)
_gputap_import(roctx64 compat/libroctx64.so.4 include include/gputap/compat include/gputap/compat/roctracer)
