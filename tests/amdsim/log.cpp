#include "amdsim/log.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace amdsim {
namespace {

void write_line(FILE* file, const char* prefix, const char* format, va_list arguments) {
  flockfile(file);
  std::fputs(prefix, file);
  std::vfprintf(file, format, arguments);
  std::fputc('\n', file);
  std::fflush(file);
  funlockfile(file);
}

}  // namespace

void log_line(const char* format, ...) {
  static const char* const path = std::getenv("AMDSIM_LOG");
  static FILE* const file = path != nullptr ? std::fopen(path, "ae") : nullptr;
  if (file == nullptr) return;
  va_list arguments;
  va_start(arguments, format);
  write_line(file, "", format, arguments);
  va_end(arguments);
}

void fatal(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(stderr, "amdsim: ", format, arguments);
  va_end(arguments);
  std::abort();
}

}  // namespace amdsim
