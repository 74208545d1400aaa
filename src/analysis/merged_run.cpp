#include "analysis/merged_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/names.h"

namespace gputap::analysis {
namespace {

constexpr size_t kMaxCachedTextBytes = size_t{16} << 20;
constexpr size_t kCachedTextOverhead = 80;
// After a file's strings come two more: the one for what it lost, and its made-up boot.
constexpr uint32_t kLostText = 1;
constexpr uint32_t kMadeUpBoot = 2;

}  // namespace

MergedRun::MergedRun(std::span<store::TraceFile> files) : files_(files), axis_(files) {
  store::BlockReader reader;
  uint64_t base = 0;
  for (size_t file = 0; file < files.size(); ++file) {
    text_bases_.push_back(static_cast<uint32_t>(base));
    base += files[file].text_count() + kMadeUpBoot;
    if (base > UINT32_MAX)
      throw std::runtime_error("the traces hold over 4 billion strings; take fewer at once");
    add_file(file, reader);
  }

  auto& runs = std::get<Rows<Run>>(descriptions_);
  Run run = runs.at(0);
  run.begin = {axis_.begin_ns};
  // Files of one boot are taken to share a clock, and this one's may have been moved.
  if (axis_.shifts[0] != 0) run.boot_id = {};
  runs = {run};

  auto& ends = std::get<Rows<RunEnd>>(descriptions_);
  std::ranges::stable_sort(ends, std::greater(), [](const RunEnd& end) { return bool(end.signal); });
  ends.resize(ends.size() == files.size() ? 1 : 0);
  for (RunEnd& end : ends) end.end = {axis_.end_ns};

  auto& anchors = std::get<Rows<ClockAnchor>>(descriptions_);
  anchors.clear();
  if (axis_.to_wall_ns) anchors.push_back({run.begin, run.begin.value + *axis_.to_wall_ns});

  std::set<std::string_view> counters;
  std::erase_if(std::get<Rows<CounterInfo>>(descriptions_),
                [&](const CounterInfo& counter) { return !counters.insert(bytes(counter.name)).second; });
  for (const Process& process : all<Process>()) processes_[process.process] = process;
  for (const Device& agent : all<Device>()) agents_[{agent.process, agent.backend, agent.agent}] = agent;
}

void MergedRun::add_file(size_t file, store::BlockReader& reader) {
  auto& runs = std::get<Rows<Run>>(descriptions_);
  auto& processes = std::get<Rows<Process>>(descriptions_);
  const size_t first_process = processes.size();
  reader.read_all(files_[file], store::BlockKind::kMetadata, [&]<class Record>(Record record) {
    if constexpr (Metadata::kContains<Record>) {
      adopt(file, record);
      std::get<Rows<Record>>(descriptions_).push_back(record);
    }
  });
  runs.resize(file + 1);
  const Run& run = runs.back();
  made_up_boots_.push_back(fmt::format("trace {} from {}", file + 1, run.begin.value));
  StringId boot = run.boot_id;
  if (!boot && files_.size() > 1)
    boot = {text_bases_[file] + static_cast<uint32_t>(files_[file].text_count()) + kMadeUpBoot};
  for (Process& process : std::span(processes).subspan(first_process)) {
    if (!process.host) process.host = run.host;
    if (!process.boot_id) process.boot_id = boot;
  }
}

void MergedRun::cut(std::span<const FileSlice> slices) {
  std::set<std::tuple<uint32_t, Backend, uint64_t>> left_out;
  auto& kept = std::get<Rows<Inspection>>(descriptions_);
  kept.clear();
  store::BlockReader reader;
  for (size_t file = 0; file < files_.size(); ++file) {
    reader.read_all(files_[file], store::BlockKind::kMetadata, [&](Inspection inspection) {
      const bool is_kept = slices[file].keeps(inspection);
      adopt(file, inspection);
      if (is_kept) return kept.push_back(inspection);
      left_out.emplace(inspection.process, inspection.backend, inspection.dispatch);
    });
  }
  std::erase_if(std::get<Rows<Attachment>>(descriptions_), [&](const Attachment& piece) {
    return piece.kind == AttachmentKind::kThreadTrace &&
           left_out.contains({piece.process, Backend::kHsa, piece.owner});
  });
}

Process MergedRun::process(uint32_t number) const {
  const auto found = processes_.find(number);
  return found != processes_.end() ? found->second : Process{.process = number};
}

Device MergedRun::agent(const DeviceKey& key) const {
  const auto found = agents_.find(key);
  const auto [process, backend, number] = key;
  return found != agents_.end() ? found->second : Device{process, backend, DeviceKind::kGpu, number, number};
}

StringId MergedRun::adopt_text(size_t file, StringId text) const {
  const auto lost = static_cast<uint32_t>(files_[file].text_count()) + kLostText;
  return text ? StringId{text_bases_[file] + std::min(text.id, lost)} : text;
}

uint32_t MergedRun::adopt_process(size_t file, uint32_t process) {
  if (process == 0) return 0;
  return process_numbers_.try_emplace({file, process}, process_numbers_.size() + 1).first->second;
}

std::string_view MergedRun::bytes(StringId text) const {
  if (!text) return {};
  const auto file =
      static_cast<size_t>(std::ranges::lower_bound(text_bases_, text.id) - text_bases_.begin() - 1);
  const uint32_t id = text.id - text_bases_[file];
  return id == files_[file].text_count() + kMadeUpBoot ? made_up_boots_[file] : files_[file].text({id});
}

const std::string& MergedRun::cached(StringId text, bool is_demangled) {
  const auto [entry, is_new] = texts_.try_emplace(uint64_t{text.id} * 2 + (is_demangled ? 1 : 0));
  if (is_new) {
    entry->second = is_demangled && kernel_names_ != KernelNames::kSymbol ? valid_text(demangle(bytes(text)))
                                                                          : valid_text(bytes(text));
    if (is_demangled && kernel_names_ == KernelNames::kBase) entry->second = base_name(entry->second);
    text_bytes_ += entry->second.size() + kCachedTextOverhead;
  }
  return entry->second;
}

void MergedRun::trim_texts() {
  if (text_bytes_ <= kMaxCachedTextBytes) return;
  texts_.clear();
  text_bytes_ = 0;
}

}  // namespace gputap::analysis
