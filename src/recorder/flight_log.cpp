#include "recorder/flight_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::recorder {
namespace {

// For the block that takes a file past its mark.
constexpr uint64_t kSlackBytes = uint64_t{1} << 20;
// Names compress so well that a small file could hold more of them than a reader should.
constexpr size_t kMaxStoredTextBytes = size_t{64} << 20;
constexpr size_t kTextOverhead = 100;
// Of each table but the frames. Threads that come and go can leave labels without end.
constexpr size_t kMaxLastingRows = 4096;

template <class Value>
Value read_as(std::span<const std::byte> bytes) {
  Value value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

template <class Record>
std::span<const std::byte> bytes_of(const Record& record) {
  return std::as_bytes(std::span(&record, 1));
}

uint32_t process_of(size_t table, std::span<const std::byte> row) {
  const std::vector<Column>& columns = stored_tables()[table].columns;
  const auto column = std::ranges::find(columns, "process", &Column::name);
  return column != columns.end() ? read_as<uint32_t>(row.subspan(column->offset)) : 0;
}

auto launch_key(const auto& record) {
  return std::tuple(record.backend, record.correlation, record.graph_node, record.dispatch);
}

}  // namespace

FlightLog::FlightLog(store::TraceWriter& trace, const std::filesystem::path& path, uint64_t max_bytes)
    : trace_(trace),
      path_(std::filesystem::canonical(path)),
      successor_path_(path_.parent_path() / ("." + path_.filename().string() + ".next")),
      max_bytes_(max_bytes - kSlackBytes),
      rotate_at_(max_bytes_ / 2) {
  create_successor();
  unlink(successor_path_.c_str());
}

FlightLog::~FlightLog() {
  if (successor_) unlink(successor_path_.c_str());
}

Text FlightLog::intern(std::string_view text) {
  auto known = numbers_.find(text);
  if (known == numbers_.end()) {
    if (free_numbers_.empty()) {
      free_numbers_.push_back({static_cast<uint32_t>(texts_.size())});
      texts_.emplace_back();
    }
    known = numbers_.emplace(text, free_numbers_.back()).first;
    free_numbers_.pop_back();
    texts_[known->second.id] = {&known->first};
    fresh_text_bytes_ += text.size() + kTextOverhead;
  }
  // Until the sweep after next, which covers records that are on their way.
  texts_[known->second.id].is_held = true;
  return known->second;
}

std::string_view FlightLog::text(Text text) const {
  return text.id < texts_.size() && texts_[text.id].text != nullptr ? *texts_[text.id].text
                                                                    : std::string_view();
}

void FlightLog::sweep_texts(const std::function<void(const TextVisitor&)>& visit_held) {
  const TextVisitor hold = [&](Text text) { texts_[text.id].is_held = true; };
  visit_held(hold);
  visit_lasting([&](size_t table, std::span<const std::byte> row) {
    for (const Column& column : stored_tables()[table].columns) {
      if (column.type == ColumnType::kText) hold(read_as<Text>(row.subspan(column.offset)));
    }
  });
  std::erase_if(numbers_, [&](const auto& entry) {
    KnownText& known = texts_[entry.second.id];
    if (std::exchange(known.is_held, false)) return false;
    known = {};
    free_numbers_.push_back(entry.second);
    return true;
  });
  fresh_text_bytes_ = 0;
}

Text FlightLog::number_in(File file, Text text) {
  KnownText& known = texts_[text.id];
  if (known.text == nullptr || known.in_file[file]) return known.in_file[file];
  if (file == kTrace) stored_text_bytes_ += known.text->size();
  return known.in_file[file] = (file == kTrace ? trace_ : *successor_).intern(*known.text);
}

void FlightLog::write(File file, size_t table, std::span<const std::byte> row) {
  scratch_.assign(row.begin(), row.end());
  for (const Column& column : stored_tables()[table].columns) {
    if (column.type != ColumnType::kText) continue;
    const Text number = number_in(file, read_as<Text>(row.subspan(column.offset)));
    std::memcpy(scratch_.data() + column.offset, &number, sizeof number);
  }
  (file == kTrace ? trace_ : *successor_).add_row(table, scratch_);
}

void FlightLog::add(size_t table, std::span<const std::byte> row) {
  // Without a successor the trace cannot be let go, and must not grow for ever.
  if (trouble_ && !successor_ && trace_.size() >= max_bytes_ && table >= Descriptions::kSize)
    return trace_.count_unwritten();
  write(kTrace, table, row);
  if (successor_) write(kSuccessor, table, row);
  remember(table, row);
  if (!trouble_ && (trace_.size() >= rotate_at_ || stored_text_bytes_ >= kMaxStoredTextBytes)) rotate();
}

void FlightLog::remember(size_t table, std::span<const std::byte> row) {
  if (table == table_number<Launch>()) {
    const auto launch = read_as<Launch>(row);
    lasting_[launch.process].open_launches[launch_key(launch)] = launch;
  } else if (table == table_number<LaunchEnd>()) {
    const auto end = read_as<LaunchEnd>(row);
    lasting_[end.process].open_launches.erase(launch_key(end));
  } else if (table == table_number<ProcessEnd>()) {
    lasting_.erase(read_as<ProcessEnd>(row).process);
  } else if (table == table_number<Switch>()) {
    lasting_[read_as<Switch>(row).process].coverage = read_as<Switch>(row).coverage;
  } else if (table < Descriptions::kSize && table != table_number<Loss>()) {
    Lasting& lasting = lasting_[process_of(table, row)];
    if (table == table_number<Process>()) lasting.begin = read_as<Process>(row).begin;
    std::deque<Row>& rows = lasting.descriptions[table];
    rows.emplace_back(row.begin(), row.end());
    const size_t most = table == table_number<ClockAnchor>() ? 1
                        : table == table_number<Frame>()     ? 2 * wire::kMaxFrames
                                                             : kMaxLastingRows;
    if (rows.size() > most) rows.pop_front();
  }
}

void FlightLog::visit_lasting(const std::function<void(size_t, std::span<const std::byte>)>& visit) const {
  for (const auto& [process, lasting] : lasting_) {
    for (const auto& [table, rows] : lasting.descriptions) {
      for (const Row& row : rows) visit(table, row);
    }
    for (const auto& [key, launch] : lasting.open_launches) visit(table_number<Launch>(), bytes_of(launch));
  }
}

UniqueFd FlightLog::create_successor() const {
  // The trace's lock says that no other recorder is using it.
  unlink(successor_path_.c_str());
  UniqueFd file(open(successor_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  struct stat status {};
  if (!file || fstat(trace_.descriptor(), &status) != 0)
    throw_errno("cannot create " + successor_path_.string());
  fchmod(file.get(), status.st_mode);
  flock(file.get(), LOCK_EX | LOCK_NB);
  return file;
}

void FlightLog::begin_successor() {
  successor_.emplace(create_successor());
  visit_lasting([&](size_t table, std::span<const std::byte> row) { write(kSuccessor, table, row); });
  const Time now{clock_ns()};
  for (const auto& [process, lasting] : lasting_) {
    successor_->add(Switch{lasting.begin, process, Coverage::kForgotten});
    successor_->add(Switch{now, process, lasting.coverage});
  }
  successor_->flush();
}

void FlightLog::rotate() {
  try {
    if (successor_) {
      successor_->flush();
      std::filesystem::rename(successor_path_, path_);
      trace_ = std::move(*successor_);
      successor_.reset();
      for (KnownText& known : texts_) known.in_file = {known.in_file[kSuccessor], {}};
    }
    begin_successor();
    trouble_.reset();
  } catch (const std::system_error& error) {
    trouble_ = error.what();
    successor_.reset();
    unlink(successor_path_.c_str());
    for (KnownText& known : texts_) known.in_file[kSuccessor] = {};
    return;
  }
  stored_text_bytes_ = 0;
  // Where descriptions alone fill the file, it grows past its size and still gets some events.
  rotate_at_ = std::max(std::min(trace_.size() + max_bytes_ / 2, max_bytes_), trace_.size() + max_bytes_ / 8);
}

std::optional<std::string> FlightLog::keep_size() {
  if (trouble_ || trace_.size() >= rotate_at_) rotate();
  if (!trouble_ || std::exchange(has_told_trouble_, true)) return std::nullopt;
  return "the flight recorder cannot let old events go, so it may lose new ones: " + *trouble_;
}

}  // namespace gputap::recorder
