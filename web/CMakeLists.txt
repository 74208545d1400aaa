# The pages' scripts and style, built into the tool. esbuild is one program, and needs no Node.
find_program(GPUTAP_ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.ts *.css)
set(bundle report.js viewer.js main.css)
list(TRANSFORM bundle PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${bundle} DEPENDS ${sources} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${GPUTAP_ESBUILD} report.ts viewer.ts main.css --bundle --minify --target=es2020 --log-level=warning
    --outdir=${CMAKE_CURRENT_BINARY_DIR})
add_library(gputap_web STATIC embedded.c)
target_compile_options(gputap_web PRIVATE -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(gputap_web PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(embedded.c PROPERTIES OBJECT_DEPENDS "${bundle}")
