#include "record/symbols.h"

#include <elfutils/libdwfl.h>

#include <filesystem>

namespace gputap::record {
namespace {

// Only the module's own information: libdw's usual search asks debuginfod servers.
int find_no_debug_file(Dwfl_Module* /*module*/, void** /*user*/, const char* /*name*/, Dwarf_Addr /*base*/,
                       const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = find_no_debug_file};

}  // namespace

const SourcePlace& Symbols::find(std::string_view module, uint64_t address) {
  const auto [entry, is_new_module] = modules_.try_emplace(std::string(module));
  auto& [path, known] = *entry;
  // The application names the path, and opening a pipe would block.
  if (std::error_code ignored; is_new_module && std::filesystem::is_regular_file(path, ignored)) {
    known.session = {dwfl_begin(&kCallbacks), dwfl_end};
    known.handle = dwfl_report_elf(known.session.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(known.session.get(), nullptr, nullptr);
  }
  const auto [place, is_new] = known.places.try_emplace(address);
  if (!is_new || known.handle == nullptr) return place->second;
  if (const char* symbol = dwfl_module_addrname(known.handle, address)) place->second.symbol = symbol;
  int line = 0;
  const char* file =
      dwfl_lineinfo(dwfl_module_getsrc(known.handle, address), nullptr, &line, nullptr, nullptr, nullptr);
  if (file != nullptr && line > 0) {
    place->second.file = file;
    place->second.line = static_cast<uint32_t>(line);
  }
  return place->second;
}

}  // namespace gputap::record
