#include "view/followed_run.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <thread>

#include "base/system.h"
#include "base/text/output/terminal.h"
#include "page/page_data.h"
#include "timeline/event_tracks.h"
#include "view/index_cache.h"

namespace gputap::view {
namespace {

// Fewer are read in a moment.
constexpr uint64_t kLeastCachedRows = 1'000'000;

std::string stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {}.{} ", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string stamp_of(const formats::Inputs& inputs) {
  std::string stamp;
  for (const std::filesystem::path& path : inputs.paths) stamp += stamp_of(path);
  for (const std::filesystem::path& path : inputs.folders) stamp += stamp_of(path);
  return stamp;
}

bool has_grown(const store::TraceFile& file) {
  struct stat status {};
  return fstat(file.descriptor(), &status) == 0 && static_cast<uint64_t>(status.st_size) != file.size();
}

// With all else that an index depends on.
std::string key_of(std::string traces, const RunOptions& options) {
  const trace::Selection& part = options.selection;
  traces += fmt::format("{} {} {} {} {}\n{}", stamp_of("/proc/self/exe"), options.run.value_or(0),
                        part.from_ns, part.to_ns, part.range ? "=" + *part.range : "", options.step_range);
  return fmt::format("{:016x}", store::checksum(std::as_bytes(std::span(traces))));
}

// Empty unless every operand is a file.
std::string key_of_files(const RunOptions& options) {
  std::string stamps;
  for (const std::string& operand : options.operands) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(operand, ignored)) return "";
    stamps +=
        fmt::format("{}\n{}\n{}\n", operand, std::filesystem::absolute(operand).string(), stamp_of(operand));
  }
  return stamps.empty() ? "" : key_of(stamps, options);
}

// A block's header has the checksum of its contents.
std::string key_of(const formats::Inputs& inputs, const RunOptions& options) {
  std::string all = key_of_files(options);
  if (!all.empty() && inputs.paths.size() == options.operands.size() &&
      std::ranges::none_of(inputs.files, has_grown))
    return all;
  all = inputs.mixture;
  for (const store::TraceFile& file : inputs.files) {
    all += fmt::format("{} {}\n", file.name(), file.size());
    for (const store::Block& block : file.blocks())
      all.append(reinterpret_cast<const char*>(&block.header.header_checksum), sizeof(uint64_t));
  }
  return key_of(all, options);
}

// An empty key stays so.
std::string key_of_part(const std::string& key, std::string_view part) {
  return key.empty() ? "" : fmt::format("{}-{}", key, part);
}

uint64_t rows_of(const formats::Inputs& inputs) {
  uint64_t rows = 0;
  for (const store::TraceFile& file : inputs.files) {
    for (const store::Block& block : file.blocks()) rows += block.header.rows;
  }
  return rows;
}

}  // namespace

bool is_cached(const RunOptions& options) {
  return cached_index(key_of_part(key_of_files(options), "events")) != nullptr;
}

FollowedRun::FollowedRun(std::optional<formats::Inputs> inputs, RunOptions options)
    : options_(std::move(options)), name_(inputs ? inputs->files.at(0).name() : options_.operands.at(0)) {
  const size_t count = inputs ? inputs->files.size() : options_.operands.size();
  if (count > 1) name_ += fmt::format(" and {} more", count - 1);
  if (inputs) opened_ = std::make_shared<formats::Inputs>(std::move(*inputs));
  std::thread(&FollowedRun::follow, this).detach();
}

Reading FollowedRun::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void FollowedRun::publish(const Reading& reading) {
  const std::lock_guard lock(mutex_);
  current_ = reading;
}

trace::Progress FollowedRun::begin(const char* doing) {
  done_ = 0;
  doing_ = doing;
  return [this](double done) { done_ = done; };
}

void FollowedRun::show_cached(const std::string& key, Reading& reading) {
  reading.events = cached_index(key_of_part(key, "events"));
  if (reading.events) reading.meaning = cached_index(key_of_part(key, "model"));
  if (reading.number == 1) publish(reading);
}

void FollowedRun::follow() {
  for (;;) {
    const uint64_t began = clock_ns();
    Reading reading{++readings_};
    try {
      look(reading);
    } catch (const std::exception& error) {
      // What was read before stays on the page.
      if (reading.number > 1) reading = current();
      if (std::exchange(reading.error, error.what()) != error.what()) tell(error.what());
      key_.clear();
      publish(reading);
    }
    doing_ = nullptr;
    // The job that writes it may be on this machine, so reading takes at most a quarter of the time.
    const uint64_t not_before = clock_ns() + 3 * (clock_ns() - began);
    do sleep_ns(500 * kMillisecond);
    while (clock_ns() < not_before || (opened_ && stamp_ == stamp_of(*opened_)));
  }
}

// Reads them, unless they are as they were.
void FollowedRun::look(Reading& reading) {
  const std::string early_key = opened_ || reading.number > 1 ? "" : key_of_files(options_);
  if (!early_key.empty()) show_cached(early_key, reading);
  if (opened_) stamp_ = stamp_of(*opened_);
  if (reading.number > 1 || !opened_) {
    const auto stay_quiet = [](std::string_view /*said before*/) {};
    opened_ = std::make_shared<formats::Inputs>(
        formats::open_inputs(options_.operands, options_.run, stay_quiet, begin("Opening")));
  }
  stamp_ = std::ranges::any_of(opened_->files, has_grown) ? "" : stamp_of(*opened_);
  const std::string key = key_of(*opened_, options_);
  // They changed between the two.
  if (reading.events && key != early_key) reading = {++readings_};
  // A trace that grows would fill the cache with its past.
  const bool is_kept = reading.number == 1 && rows_of(*opened_) >= kLeastCachedRows;
  if (std::exchange(key_, key) != key) read(opened_, is_kept ? key : "", reading);
}

// The first reading is shown part by part. A later one replaces the one before when it is whole.
void FollowedRun::read(const std::shared_ptr<formats::Inputs>& inputs, const std::string& key,
                       Reading& reading) {
  const auto show_part = [&] {
    if (reading.number == 1) publish(reading);
  };
  if (!reading.events) show_cached(key, reading);
  begin("Indexing");
  const std::shared_ptr<const trace::Trace> trace(new trace::Trace(inputs->files, options_.selection),
                                                  [inputs](const trace::Trace* own) { delete own; });
  if (!reading.events) {
    reading.events = make_index(key_of_part(key, "events"), [&](int file) {
      timeline::IndexWriter index(*trace, file);
      write_event_tracks(index, begin("Reading the events"));
      index.finish();
    });
    show_part();
  }
  reading.understood =
      std::make_shared<Understood>(trace, options_.step_range, begin("Following the threads"));
  show_part();
  if (!reading.meaning) {
    const model::Model& model = reading.understood->model;
    analysis::Summary summary = analysis::summarise(model, begin("Looking for what to fix"));
    if (!inputs->mixture.empty()) summary.notices.push_back(inputs->mixture);
    reading.meaning = make_index(key_of_part(key, "model"), [&](int file) {
      timeline::IndexWriter index(*trace, file);
      index.finish(report::dump(
          page::write_model_tracks(model, summary, index, begin("Drawing steps and stacks")), -1));
    });
  }
  publish(reading);
}

}  // namespace gputap::view
