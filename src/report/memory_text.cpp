// The part of the page about the highest peak of device memory.

#include <fmt/core.h>

#include <algorithm>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::MemoryPeak;

std::string peak_title(const MemoryPeak& peak) {
  return fmt::format("Peak device memory: {}{}, by {}{}{}{}", bytes_text(peak.bytes),
                     peak.is_from_allocator ? " of tensors" : "", who_text(peak.who),
                     peak.device ? fmt::format(" on device {}", *peak.device) : "",
                     peak.step != 0 ? ", in step " + count_text(peak.step) : "",
                     peak.phase != model::Phase::kOther ? fmt::format(" ({})", key_of(peak.phase)) : "");
}

std::string reserve_text(const MemoryPeak& peak) {
  if (!peak.reserved_bytes) return {};
  return fmt::format("up to {} by the allocator, of which the peak fills {}{}",
                     bytes_text(*peak.reserved_bytes), percent_text(peak.bytes, *peak.reserved_bytes),
                     peak.outside_bytes > peak.bytes / 20
                         ? "; " + bytes_text(peak.outside_bytes) + " more were allocated outside it"
                         : "");
}

std::string phases_text(const MemoryPeak& peak) {
  std::string text;
  for (size_t phase = model::kPhaseCount; phase-- != 0;) {
    // kOther comes last, and alone says nothing.
    if (peak.phase_bytes[phase] != 0 && (phase != 0 || !text.empty()))
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", key_of(static_cast<model::Phase>(phase)),
                          bytes_text(peak.phase_bytes[phase]));
  }
  return text;
}

std::string holders_table(const MemoryPeak& peak, size_t width, size_t top) {
  TextTable table({"share", "bytes", "allocated at"});
  uint64_t rest = peak.bytes;
  const auto add = [&](uint64_t bytes, const std::string& place) {
    rest -= bytes;
    if (bytes != 0) table.add({percent_text(bytes, peak.bytes), bytes_text(bytes), place});
  };
  bool has_sites = false;
  for (const auto& [site, bytes] : std::span(peak.holders).first(std::min(peak.holders.size(), top))) {
    const std::string place = site_text(site);
    has_sites = has_sites || !place.empty();
    add(bytes, place.empty() ? "(no stack)" : place);
  }
  add(rest - peak.held_before_bytes, "(elsewhere)");
  add(peak.held_before_bytes, unseen_holder_text(peak));
  return has_sites || peak.held_before_bytes != 0 ? table.render(width, keep_end) : "";
}

std::string holding_modules_table(const MemoryPeak& peak, size_t width, size_t top) {
  TextTable table({"share", "bytes", "allocated in the module"});
  for (const auto& [path, bytes] : std::span(peak.modules).first(std::min(peak.modules.size(), top)))
    table.add({percent_text(bytes, peak.bytes), bytes_text(bytes), path});
  return peak.modules.empty() ? "" : table.render(width, keep_end);
}

std::string growth_table(std::span<const MemoryPeak> peaks, size_t width, size_t top) {
  const auto peak = std::ranges::find_if(peaks, [](const MemoryPeak& each) { return !each.growth.empty(); });
  if (peak == peaks.end()) return {};
  TextTable table({"a step", "in all", "allocated at"});
  for (const analysis::MemoryGrowth& line :
       std::span(peak->growth).first(std::min(peak->growth.size(), top))) {
    const std::string place = site_text(line.site);
    table.add(
        {bytes_text(line.bytes / line.steps), bytes_text(line.bytes), place.empty() ? "(no stack)" : place});
  }
  return fmt::format("\nMemory that grows from step to step, in {}\n{}", who_text(peak->who),
                     table.render(width, keep_end));
}

}  // namespace

std::string memory_sections(const analysis::MemoryAnswers& memory, size_t width, size_t top) {
  if (memory.peaks.empty()) return {};
  const MemoryPeak& peak = memory.peaks[0];
  return "\n" + truncate(peak_title(peak), width) + "\n" +
         paragraph("  reserved  ", reserve_text(peak), width) +
         paragraph("  by phase  ", phases_text(peak), width) + holders_table(peak, width, top) +
         holding_modules_table(peak, width, top) + growth_table(memory.peaks, width, top);
}

}  // namespace gputap::report
