#include "waves/cubin.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#if GPUTAP_HAS_CUDA
#include <cupti_pcsampling.h>
#endif

namespace gputap::waves {

SourceLine Cubin::line_of([[maybe_unused]] const std::string& function,
                          [[maybe_unused]] uint64_t offset) const {
  SourceLine source;
#if GPUTAP_HAS_CUDA
  const auto correlate = reinterpret_cast<decltype(&cuptiGetSassToSourceCorrelation)>(
      cupti_ != nullptr ? dlsym(cupti_, "cuptiGetSassToSourceCorrelation") : nullptr);
  CUpti_GetSassToSourceCorrelationParams query{
      sizeof query, bytes_.data(), function.c_str(), bytes_.size(), 0, offset};
  if (correlate == nullptr || correlate(&query) != CUPTI_SUCCESS) return source;
  if (query.fileName != nullptr && query.lineNumber != 0)
    source = {std::filesystem::path(query.dirName != nullptr ? query.dirName : "") / query.fileName,
              query.lineNumber};
  std::free(query.fileName);
  std::free(query.dirName);
#endif
  return source;
}

void Cubin::describe(InstructionTotals& instruction) {
  const auto [entry, is_new] = functions_.try_emplace(instruction.function);
  auto& [listing, lines] = entry->second;
  if (is_new) listing = list_cubin(bytes_, instruction.function, instruction.symbol);
  const uint64_t offset = instruction.record.address;
  if (const auto listed = listing.find(offset); listed != listing.end())
    instruction.assembly = listed->second.assembly;
  if (!lines.contains(offset)) lines[offset] = line_of(instruction.function, offset);
  instruction.source = lines[offset];
}

}  // namespace gputap::waves
