// Whether a loaded module exports a symbol. dlsym would wait for any other thread's dlopen, whose
// constructors may in turn wait for the runtime that this thread is in.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace gputap::inject {

// For a callback of dl_iterate_phdr. It goes by the module's DT_GNU_HASH table.
inline bool exports_symbol(const dl_phdr_info& module, std::string_view name) {
  const auto loaded = [&]<class T>(const T*& pointer, uintptr_t address) {
    // The loader adds the base in place, unless the dynamic section is read-only.
    address += address < module.dlpi_addr ? module.dlpi_addr : 0;
    pointer = reinterpret_cast<const T*>(address);  // NOLINT(performance-no-int-to-ptr)
  };
  const ElfW(Dyn)* entry = nullptr;
  for (const auto& header : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (header.p_type == PT_DYNAMIC) loaded(entry, module.dlpi_addr + header.p_vaddr);
  }
  const uint32_t* table = nullptr;
  const ElfW(Sym)* symbols = nullptr;
  const char* names = nullptr;
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_GNU_HASH) loaded(table, entry->d_un.d_ptr);
    if (entry->d_tag == DT_SYMTAB) loaded(symbols, entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRTAB) loaded(names, entry->d_un.d_ptr);
  }
  if (table == nullptr || symbols == nullptr || names == nullptr || table[0] == 0) return false;

  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  const uint32_t bucket_count = table[0];
  const uint32_t first_symbol = table[1];
  const uint32_t filter_words = table[2];
  const uint32_t* buckets = table + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t* chains = buckets + bucket_count;
  for (uint32_t index = buckets[hash % bucket_count]; index != 0 && index >= first_symbol; ++index) {
    if (symbols[index].st_shndx != SHN_UNDEF && names + symbols[index].st_name == name) return true;
    if ((chains[index - first_symbol] & 1) != 0) break;
  }
  return false;
}

}  // namespace gputap::inject
