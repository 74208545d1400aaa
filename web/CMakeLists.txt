# The HTML report's script and style, built into the tool. esbuild is one program, and needs no Node.
find_program(GPUTAP_ESBUILD esbuild REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.ts *.css)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/main.js ${CMAKE_CURRENT_BINARY_DIR}/main.css)
add_custom_command(OUTPUT ${bundle} DEPENDS ${sources}
  COMMAND ${GPUTAP_ESBUILD} ${CMAKE_CURRENT_SOURCE_DIR}/main.ts ${CMAKE_CURRENT_SOURCE_DIR}/main.css --bundle --minify
    --target=es2020 --log-level=warning --outdir=${CMAKE_CURRENT_BINARY_DIR})
add_library(gputap_web STATIC embedded.c)
target_compile_options(gputap_web PRIVATE -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(gputap_web PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(embedded.c PROPERTIES OBJECT_DEPENDS "${bundle}")
