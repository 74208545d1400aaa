# Headers, a CMake package and a pkg-config file, placed in the build tree as an installation has them. All refer to
# the tree by relative paths, so it can be moved.

include(CMakePackageConfigHelpers)

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*.h)
foreach(header IN LISTS public_headers)
  configure_file(${header} ${header} COPYONLY)
endforeach()
configure_file(cmake/gputap.pc.in lib/pkgconfig/gputap.pc @ONLY)
configure_file(cmake/gputapConfig.cmake lib/cmake/gputap/gputapConfig.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/gputap/gputapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
