# Compiler and linker settings that every target shares.

# Records are built with designated initialisers, and what is left out is meant to be absent.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers)
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Else a prefetch for writing leaves the line shared with the thread that last read it.
  add_compile_options(-mprfchw)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping copies in std::string's operator+ (its bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(GPUTAP_WERROR)
  add_compile_options(-Werror)
endif()

if(GPUTAP_SANITIZE)
  # Optimising instrumented code takes longer than the tests would gain.
  add_compile_options(-fsanitize=${GPUTAP_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  # It also draws false warnings, and the plain build has the true ones.
  add_compile_options(-w)
  if(GPUTAP_SANITIZE MATCHES fuzzer)
    add_compile_options(-O1)
  elseif(GPUTAP_SANITIZE STREQUAL thread)
    # Inlining leaves so many fewer functions to instrument that this is quicker to build, too.
    add_compile_options(-Og)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # A module for RDC names the types of the same C functions differently.
    add_compile_options(-fno-sanitize=function)
  endif()
  if(GPUTAP_SANITIZE MATCHES undefined)
    # These two take a fifth of the build, and AddressSanitizer finds what they would.
    add_compile_options(-fno-sanitize=null,vptr)
  endif()
  if(GPUTAP_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(--param=asan-instrumentation-with-call-threshold=0)
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GPUTAP_SANITIZE})
else()
  # A GPU node need not have this machine's C++ runtime, and injected code must not share the application's.
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

# A library that is loaded into somebody else's process. It exports what `symbols` lists and nothing more.
function(gputap_injected_library target symbols)
  target_link_options(${target} PRIVATE
    -Wl,--version-script=${symbols} -Wl,--exclude-libs,ALL -Wl,-z,nodelete -Wl,-z,now -Wl,--as-needed)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${symbols})
endfunction()
