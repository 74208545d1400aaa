#include "record/flight_log.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>

#include "base/system.h"
#include "record/flight_handover.h"
#include "record/hidden_file.h"
#include "record/load.h"

namespace gputap::record {
namespace {

// For the block that takes a file past its mark.
constexpr uint64_t kSlackBytes = uint64_t{1} << 20;
// Copying more at once would keep the recorder from the pools for too long.
constexpr uint64_t kMaxHandedOverBytes = uint64_t{1} << 20;
// Names compress so well that a small file could hold more of them than a reader should, and the recorder
// reads it too.
constexpr uint64_t kMaxStoredTextBytes = uint64_t{64} << 20;
constexpr size_t kStoredTextOverhead = 16;
// Keeps a block of events with its strings small beside what is handed over.
constexpr uint64_t kMaxUnflushedTextBytes = uint64_t{256} << 10;
constexpr uint64_t kMaxSpareTextBytes = uint64_t{16} << 20;
constexpr uint64_t kMaxCallWords = uint64_t{1} << 17;

auto launch_key(const auto& record) {
  return std::tuple(record.process, record.backend, record.correlation, record.graph_node, record.dispatch);
}

bool is_kept(Cut& cut, size_t table, std::span<const std::byte> row) {
  return table < Metadata::kSize || !cut.time ||
         Events::any([&]<class Event>(std::type_identity<Event> /*type*/) {
           return table == table_number<Event>() && cut.keeps(load<Event>(row.data()));
         });
}

mode_t mode_of(int file) {
  struct stat status {};
  fstat(file, &status);
  return status.st_mode;
}

}  // namespace

FlightLog::FlightLog(store::TraceWriter& trace, const std::filesystem::path& path, uint64_t max_bytes,
                     TextHolder holder)
    : trace_(trace),
      path_(std::filesystem::canonical(path)),
      successor_path_(hidden_beside(path_, ".next")),
      max_bytes_(max_bytes - kSlackBytes),
      handed_over_bytes_(std::min(max_bytes_ / 6, kMaxHandedOverBytes)),
      rotate_at_((max_bytes_ + handed_over_bytes_) / 2),
      texts_(std::min(max_bytes / 2, kMaxSpareTextBytes),
             [this, holder = std::move(holder)](const TextVisitor& visit) {
               holder(visit);
               for (const auto& [key, launch] : open_launches_) visit(launch.name);
             }),
      calls_(std::min(max_bytes / 128, kMaxCallWords)),
      beginnings_{{{{{}, calls_}}, {{{}, calls_}}}} {
  for (const Table& table : stored_tables()) {
    std::vector<size_t>& offsets = text_offsets_.emplace_back();
    for (const Column& column : table.columns) {
      if (column.type == ColumnType::kText) offsets.push_back(column.offset);
    }
  }
  create_hidden_file(successor_path_);
  unlink(successor_path_.c_str());
}

FlightLog::~FlightLog() {
  if (successor_) unlink(successor_path_.c_str());
}

StringId FlightLog::number_in(File file, StringId text) {
  StringId& number = texts_.numbers(text)[file];
  if (!text || number) return number;
  const std::string_view bytes = texts_.text(text);
  if (file == kTrace) {
    text_bytes_ += bytes.size() + kStoredTextOverhead;
    unflushed_text_bytes_ += bytes.size();
  }
  return number = writer(file).define(bytes);
}

void FlightLog::write(File file, size_t table, std::span<const std::byte> row) {
  Cut& cut = beginnings_[file].cut;
  if (!is_kept(cut, table, row)) return;
  // These two can still come from before the cut, where the recorder is behind.
  if (table == table_number<CoverageChange>()) {
    auto change = load<CoverageChange>(row.data());
    change.time.value = std::max(change.time.value, cut.time.value);
    return writer(file).add(change);
  }
  if (table == table_number<Process>() && load<Process>(row.data()).begin.value < cut.time.value) {
    const auto process = load<Process>(row.data());
    writer(file).add(CoverageChange{process.begin, process.process, Coverage::kForgotten});
    writer(file).add(CoverageChange{cut.time, process.process, Coverage::kRecorded});
  }
  scratch_.assign(row.begin(), row.end());
  for (const size_t offset : text_offsets_[table]) {
    const StringId number = number_in(file, load<StringId>(&row[offset]));
    std::memcpy(scratch_.data() + offset, &number, sizeof number);
  }
  writer(file).add_row(table, scratch_);
}

void FlightLog::follow(size_t table, std::span<const std::byte> row) {
  if (table == table_number<Call>()) calls_.add(load<Call>(row.data()));
  if (table == table_number<Launch>())
    open_launches_[launch_key(load<Launch>(row.data()))] = load<Launch>(row.data());
  if (table == table_number<LaunchEnd>()) open_launches_.erase(launch_key(load<LaunchEnd>(row.data())));
}

bool FlightLog::is_due() const {
  return trace_.size() >= rotate_at_ || text_bytes_ >= std::min(2 * max_bytes_, kMaxStoredTextBytes);
}

void FlightLog::add(size_t table, std::span<const std::byte> row) {
  follow(table, row);
  // Without a successor the trace cannot be let go, and must not grow for ever.
  if (trouble_ && !successor_ && trace_.size() >= max_bytes_ && table > table_number<LaunchEnd>())
    return trace_.count_unwritten(table);
  write(kTrace, table, row);
  if (successor_) write(kSuccessor, table, row);
  if (unflushed_text_bytes_ >= kMaxUnflushedTextBytes) {
    unflushed_text_bytes_ = 0;
    trace_.flush();
    if (successor_) successor_->flush();
  }
  if (!trouble_ && is_due()) rotate();
}

void FlightLog::begin_successor() {
  std::vector<Launch> launches;
  for (auto [key, launch] : open_launches_) {
    launch.name = stored(launch.name);
    launches.push_back(launch);
  }
  trace_.flush();
  if (trace_.is_failing()) throw std::system_error(trace_.error(), "cannot write the trace");
  UniqueFd file = create_hidden_file(successor_path_);
  flock(file.get(), LOCK_EX | LOCK_NB);
  successor_.emplace(std::move(file));
  successor_->keep_room_for_ending();
  successor_->inherit_losses(trace_);

  store::TraceFile trace(UniqueFd(fcntl(trace_.descriptor(), F_DUPFD_CLOEXEC, 0)), path_);
  Handover handover{handed_over_bytes_,
                    max_bytes_ / 8,
                    std::move(launches),
                    beginnings_[kTrace].forgotten,
                    {beginnings_[kTrace].cut.time, calls_}};
  hand_over(trace, *successor_, handover);
  successor_->flush();

  decltype(open_launches_) kept;
  for (const Launch& launch : handover.open_launches) kept.insert(open_launches_.extract(launch_key(launch)));
  open_launches_ = std::move(kept);
  for (const uint32_t process : handover.ended_processes) calls_.remove_process(process);
  beginnings_[kSuccessor] = {std::move(handover.cut), handover.forgotten};
}

void FlightLog::promote_successor() {
  successor_->flush();
  const mode_t mode = mode_of(trace_.descriptor());
  copy_access(trace_.descriptor(), successor_->descriptor());
  std::filesystem::rename(successor_path_, path_);
  // A chmod just before the rename went to the old file.
  if (mode_of(trace_.descriptor()) != mode) fchmod(successor_->descriptor(), mode_of(trace_.descriptor()));
  trace_ = std::move(*successor_);
  successor_.reset();
  beginnings_[kTrace] = std::move(beginnings_[kSuccessor]);
  texts_.renumber([](FlightTexts::Numbers numbers) { return FlightTexts::Numbers{numbers[kSuccessor]}; });
}

void FlightLog::rotate() {
  try {
    if (successor_) promote_successor();
    begin_successor();
    trouble_.reset();
  } catch (const std::runtime_error& error) {
    trouble_ = error.what();
    successor_.reset();
    unlink(successor_path_.c_str());
    texts_.renumber([](FlightTexts::Numbers numbers) { return FlightTexts::Numbers{numbers[kTrace]}; });
    return;
  }
  text_bytes_ = 0;
  // Where metadata alone fills the file, it grows past its size and still gets some events.
  rotate_at_ = std::max(std::min(trace_.size() + (max_bytes_ - handed_over_bytes_) / 2, max_bytes_),
                        trace_.size() + max_bytes_ / 8);
}

std::optional<std::string> FlightLog::keep_size() {
  if (trouble_ ? !trace_.is_failing() : is_due()) rotate();
  if (!trouble_ || std::exchange(has_told_trouble_, true)) return std::nullopt;
  return "the flight recorder cannot let old events go, so it may lose new ones: " + *trouble_;
}

std::optional<std::string> FlightLog::gap() const {
  const Forgotten& forgotten = beginnings_[kTrace].forgotten;
  return forgotten.is_gap() ? std::optional(gap_text(forgotten)) : std::nullopt;
}

}  // namespace gputap::record
