# Headers, a CMake package and a pkg-config file, placed in the build tree as an installation has them. All refer to
# the tree by relative paths, so it can be moved.

include(CMakePackageConfigHelpers)

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*.h)
foreach(header IN LISTS public_headers)
  configure_file(${header} ${header} COPYONLY)
endforeach()
# Whoever wants gputap to answer to these names puts their folder on PATH.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/compat/bin)
foreach(tool rocprof rocprofv2 rocprofv3)
  file(CREATE_LINK ../../../bin/gputap ${PROJECT_BINARY_DIR}/lib/compat/bin/${tool} SYMBOLIC)
endforeach()
configure_file(cmake/gputap.pc.in lib/pkgconfig/gputap.pc @ONLY)
configure_file(cmake/gputapConfig.cmake lib/cmake/gputap/gputapConfig.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/gputap/gputapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
