file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(amdsim MODULE ${sources})
set_target_properties(amdsim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(amdsim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
gputap_injected_library(amdsim ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# It stands for hardware, which is fast and which no sanitizer sees. Fortified headers define open() inline.
target_compile_options(amdsim PRIVATE -O2 -fno-sanitize=all -U_FORTIFY_SOURCE)
# The system's libstdc++, once preloaded, would shadow a newer one that the ROCm runtime needs.
target_link_options(amdsim PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc)

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian installs under another name.
file(CONFIGURE OUTPUT include/drm/drm.h CONTENT "#include <libdrm/drm.h>\n")
target_include_directories(amdsim SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
