# Headers, a CMake package, a pkg-config file and the manual, placed in the build tree as an installation has them.
# All refer to the tree by relative paths, so it can be moved.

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
configure_file(deploy/skills/gputap/SKILL.md share/gputap/skills/gputap/SKILL.md COPYONLY)
configure_file(cmake/gputap.pc.in lib/pkgconfig/gputap.pc @ONLY)
configure_file(cmake/gputapConfig.cmake lib/cmake/gputap/gputapConfig.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/gputap/gputapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

set(main_page ${PROJECT_BINARY_DIR}/share/man/man1/gputap.1)
add_custom_command(OUTPUT ${main_page} DEPENDS gputap COMMAND gputap write-manual ${PROJECT_BINARY_DIR}/share)
add_custom_target(gputap_manual ALL DEPENDS ${main_page})

# Plain copies: for installed targets, CMake would pad each library's search path with the current folder.
if(GPUTAP_INSTALL)
  install(PROGRAMS $<TARGET_FILE:gputap> DESTINATION bin)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/share DESTINATION . USE_SOURCE_PERMISSIONS)
  install(DIRECTORY include DESTINATION .)
  install(DIRECTORY deploy/ DESTINATION share/gputap)
  install(DIRECTORY docs examples DESTINATION share/doc/gputap)
  install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/gputap)
endif()
