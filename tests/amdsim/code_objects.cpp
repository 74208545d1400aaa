#include "amdsim/code_objects.h"

#include <elf.h>

#include <cstring>
#include <span>

#include "amdsim/device.h"
#include "amdsim/memory.h"

namespace amdsim {
namespace {

// The address of one of the image's dynamic tables, or zero.
uint64_t dynamic_table(uint64_t image, int64_t tag) {
  const auto& header = *gpu_pointer<Elf64_Ehdr>(image);
  const std::span segments(gpu_pointer<Elf64_Phdr>(image + header.e_phoff, header.e_phnum), header.e_phnum);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entries = static_cast<Elf64_Dyn*>(try_translate(image + segment.p_vaddr, segment.p_memsz));
    if (entries == nullptr) continue;
    for (const Elf64_Dyn& entry : std::span(entries, segment.p_memsz / sizeof(Elf64_Dyn)))
      if (entry.d_tag == tag) return image + entry.d_un.d_ptr;
  }
  return 0;
}

std::string_view name_in_image(uint64_t image, uint64_t descriptor) {
  constexpr std::string_view kDescriptorSuffix = ".kd";
  const uint64_t symbols = dynamic_table(image, DT_SYMTAB);
  const uint64_t strings = dynamic_table(image, DT_STRTAB);
  const uint64_t hash = dynamic_table(image, DT_HASH);
  if (symbols == 0 || strings == 0 || hash == 0) return {};
  // Only the hash table says how many symbols there are.
  const uint32_t count = gpu_pointer<uint32_t>(hash, 2)[1];
  for (const Elf64_Sym& symbol : std::span(gpu_pointer<Elf64_Sym>(symbols, count), count)) {
    if (image + symbol.st_value != descriptor) continue;
    const std::string_view name = gpu_pointer<char>(strings + symbol.st_name);
    if (name.ends_with(kDescriptorSuffix)) return name.substr(0, name.size() - kDescriptorSuffix.size());
  }
  return {};
}

}  // namespace

std::string_view kernel_name(uint64_t descriptor) {
  for (uint64_t page = descriptor / kPageBytes * kPageBytes;; page -= kPageBytes) {
    const auto* header = static_cast<Elf64_Ehdr*>(try_translate(page, kPageBytes));
    if (header == nullptr) return {};
    if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_machine == EM_AMDGPU)
      return name_in_image(page, descriptor);
  }
}

}  // namespace amdsim
