#include "report/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"

namespace gputap::report {
namespace {

using analysis::DeviceFault;
using analysis::OutOfMemory;

constexpr size_t kNamedHolders = 3;
constexpr size_t kNamedCandidates = 10;

std::string at_site(const model::Site& site) {
  const std::string place = site_text(site);
  return place.empty() ? "" : (site.place ? " at " : " in ") + place;
}

void add_others(FindingText& text, const analysis::ProcessRef& who, size_t count) {
  if (count > 1)
    text.details.push_back(fmt::format("That was in {}, and the like happened in {}.", who_text(who),
                                       counted(count - 1, "other process", "other processes")));
}

std::string shortage_title(const OutOfMemory& failure) {
  return fmt::format(
      "{} ran out of memory{}{}: {}{} failed{}",
      failure.who.rank ? fmt::format("Rank {}", *failure.who.rank) : "The job",
      failure.device ? fmt::format(" on device {}", *failure.device) : "",
      failure.outcome == OutOfMemory::Outcome::kSurvived ? ", caught the error and went on" : "",
      failure.call.empty() ? "a request" : printable(failure.call),
      failure.request_bytes ? " for " + bytes_text(*failure.request_bytes) : "",
      failure.bytes != 0 ? ", with " + bytes_text(failure.bytes) + " allocated" : "");
}

// Of those that hold a twentieth or more.
template <class Holder>
void add_holders(FindingText& text, const char* opening,
                 const std::vector<std::pair<Holder, uint64_t>>& holders, uint64_t all,
                 const auto& in_words) {
  std::string list;
  for (const auto& [holder, bytes] : std::span(holders).first(std::min(holders.size(), kNamedHolders))) {
    if (const std::string words = in_words(holder); bytes >= all / 20 && !words.empty())
      list += fmt::format("{}{} ({}){}", list.empty() ? "" : "; ", bytes_text(bytes),
                          percent_text(bytes, all), words);
  }
  if (!list.empty()) text.details.push_back(opening + list + ".");
}

bool is_beyond_device(const OutOfMemory& failure) {
  return failure.device_bytes && failure.request_bytes.value_or(0) > *failure.device_bytes;
}

// Far more was free than contexts and libraries take.
bool had_room(const OutOfMemory& failure) {
  return failure.device_bytes && failure.request_bytes && failure.bytes != 0 &&
         failure.reserved_bytes.value_or(failure.bytes) + *failure.request_bytes <
             *failure.device_bytes / 4 * 3;
}

void add_causes(FindingText& text, const OutOfMemory& failure) {
  if (failure.reserved_bytes && failure.call.empty()) {
    const std::string unused =
        fmt::format("{} of the {} that the allocator had reserved",
                    bytes_text(std::max(*failure.reserved_bytes, failure.bytes) - failure.bytes),
                    bytes_text(*failure.reserved_bytes));
    text.details.push_back(failure.is_fragmented()
                               ? "Fragmentation was to blame: " + unused +
                                     " were free, but in no piece that large."
                               : "Fragmentation was not to blame: only " + unused + " were free.");
  }
  if (is_beyond_device(failure))
    text.details.push_back("The request is larger than the device's " + bytes_text(*failure.device_bytes) +
                           ".");
  if (had_room(failure))
    text.details.push_back(fmt::format(
        "The device has {}, so a limit on this process, or other users of the device, kept the rest from it.",
        bytes_text(*failure.device_bytes)));
}

// That of the greatest holder.
const analysis::MemoryGrowth* growth_behind(const OutOfMemory& failure,
                                            std::span<const analysis::MemoryPeak> peaks) {
  for (const analysis::MemoryPeak& peak : peaks) {
    if (peak.who.pid == failure.who.pid && peak.device == failure.device && !peak.growth.empty() &&
        peak.growth[0].bytes >= failure.bytes / 4)
      return peak.growth.data();
  }
  return nullptr;
}

const char* shortage_remedy(const OutOfMemory& failure, bool has_growth) {
  if (is_beyond_device(failure) || failure.request_bytes.value_or(0) > 4 * failure.bytes)
    return "Check the size that is asked for, and work on it in pieces.";
  if (has_growth)
    return "Keep less from each step: move results to the host, reduce them to numbers, and detach them from "
           "their graph.";
  if (failure.call.empty() && failure.is_fragmented())
    return "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, and keep shapes steady.";
  return "Hold less at once: free what is no longer needed, or use a smaller batch, activation "
         "checkpointing, a narrower type or more GPUs.";
}

std::string fault_remedy(const DeviceFault& fault) {
  std::string remedy =
      fault.kind == FaultKind::kAssertion
          ? "Check the kernel's inputs. Most often an index, a token or a label is out of range."
      : fault.kind == FaultKind::kHardware
          ? "Look at the GPU's health before the program: `gputap monitor` shows its errors."
      : fault.kind == FaultKind::kTimeout
          ? "Give each launch less work, or use a GPU that drives no display."
          : "Check the kernel's indices and pointers, and whether their memory was freed too soon.";
  if (fault.candidates.size() != 1 && fault.backend == Backend::kCuda)
    remedy += " `gputap record --faults exact` tells which kernel it was.";
  return remedy;
}

}  // namespace

FindingText out_of_memory_text(const analysis::MemoryAnswers& memory) {
  const OutOfMemory& failure = memory.failures[0];
  const analysis::MemoryGrowth* growth = growth_behind(failure, memory.peaks);
  FindingText text{"out_of_memory", shortage_title(failure), shortage_remedy(failure, growth != nullptr)};
  if (const std::string place = at_site(failure.site); !place.empty())
    text.details.push_back("The request was made" + place + ".");
  if (failure.count > 1)
    text.details.push_back(fmt::format("It was the last of {} that failed.", count_text(failure.count)));
  add_holders(text, "What filled the GPU: ", failure.holders, failure.bytes, at_site);
  add_holders(text, "By module: ", failure.modules, failure.bytes,
              [](const std::string& path) { return " in " + path; });
  if (growth != nullptr)
    text.details.push_back(fmt::format("What is allocated{} grows by {} a step.", at_site(growth->site),
                                       bytes_text(growth->bytes / growth->steps)));
  add_causes(text, failure);
  add_others(text, failure.who, memory.failures.size());
  return text;
}

FindingText fault_text(std::span<const DeviceFault> faults, const ShortNames& names) {
  // By FaultKind.
  constexpr std::array kOpenings{
      "A trap or an exception", "A failed assertion",     "An illegal memory access",
      "A misaligned access",    "An illegal instruction", "A stack overflow",
      "A time limit",           "A hardware error"};
  const DeviceFault& fault = faults[0];
  const auto kind = static_cast<size_t>(fault.kind);
  const size_t count = fault.candidates.size();
  FindingText text{"device_fault",
                   fmt::format("{} stopped the GPU{}", kOpenings[kind < kOpenings.size() ? kind : 0],
                               fault.who.rank ? " of " + who_text(fault.who) : ""),
                   fault_remedy(fault)};
  const auto name_of = [&](size_t candidate) {
    return names.of(printable(fault.candidates[candidate].name));
  };
  text.title += count == 0   ? ", in a kernel that the trace does not show"
                : count == 1 ? ", in " + name_of(0)
                             : fmt::format(", in one of {} candidates, of which the earliest is {}",
                                           count_text(count), name_of(0));
  for (size_t number = 0; count > 1 && number < std::min(count, kNamedCandidates); ++number)
    text.details.push_back(fmt::format("Candidate {}: {}{}", number + 1, name_of(number),
                                       at_site(fault.candidates[number].site)));
  if (count > kNamedCandidates)
    text.details.push_back(fmt::format("--json has the other {}.", count_text(count - kNamedCandidates)));
  if (!fault.message.empty()) text.details.push_back(fault.message);
  if (fault.address) text.details.push_back(fmt::format("The address was {:#x}.", *fault.address));
  if (!fault.call.empty())
    text.details.push_back(
        fmt::format("The program learned of it in {}{}.", fault.call, at_site(fault.call_site)));
  add_others(text, fault.who, faults.size());
  return text;
}

}  // namespace gputap::report
