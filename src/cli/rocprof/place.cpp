#include "cli/rocprof/place.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/overloaded.h"
#include "base/text/output/terminal.h"
#include "base/whole_file.h"
#include "export/earlier_files.h"
#include "import/separate_runs.h"
#include "store/block_reader.h"
#include "store/trace_writer.h"

namespace gputap::cli {
namespace {

// A note is a trace without events, with a property for each file.
constexpr std::string_view kNotePrefix = ".gputap-run-";
constexpr std::string_view kNoteFileKey = "run.file";

struct Notes {
  void add(store::TraceFile note, const std::filesystem::path& path) {
    facts.emplace_back(note);
    std::vector<std::filesystem::path>& listed = files.emplace_back();
    store::BlockReader().read_all(note, store::BlockKind::kMetadata, [&](const Property& property) {
      const std::filesystem::path file = std::filesystem::path(note.text(property.value)).lexically_normal();
      const bool is_inside = !file.empty() && file.is_relative() && *file.begin() != "..";
      if (note.text(property.key) == kNoteFileKey && is_inside)
        listed.push_back((path.parent_path() / file).lexically_normal());
    });
    listed.push_back(path);
  }

  void add_all_in(const std::filesystem::path& root) {
    for (const std::filesystem::path& path :
         formats::files_matching(root / fmt::format("{}{}", kNotePrefix, formats::kAnyNumber))) {
      try {
        add(store::TraceFile(path), path);
      } catch (const std::runtime_error& error) {
        // Unless another rank has just moved it.
        if (std::filesystem::exists(path)) tell(error.what());
      }
    }
  }

  std::vector<store::RunFacts> facts;
  // Each ends with the note itself.
  std::vector<std::vector<std::filesystem::path>> files;
};

}  // namespace

RocprofPlace::RocprofPlace(Names names, std::vector<std::filesystem::path> inputs, bool writes_shared_files)
    : names_(std::move(names)), inputs_(std::move(inputs)) {
  if (find_earlier(names_.patterns) || writes_shared_files) find_earlier(names_.shared_patterns);
}

std::optional<RocprofPlace::Version> RocprofPlace::version_of(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  return Version{status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// Gives whether there is a thread trace among them.
bool RocprofPlace::find_earlier(const std::vector<std::string>& patterns) {
  bool has_thread_trace = false;
  for (const std::string& pattern : patterns) {
    for (const std::filesystem::path& file : formats::files_matching(pattern)) {
      if (const std::optional<Version> version = version_of(file)) earlier_[file] = *version;
      has_thread_trace = has_thread_trace || file.extension() == ".att" || file.extension() == ".out";
    }
  }
  return has_thread_trace;
}

void RocprofPlace::write_note(int file) {
  store::TraceWriter note(UniqueFd(fcntl(file, F_DUPFD_CLOEXEC, 0)));
  const auto text = [&](StringId stored) { return stored ? note.intern(trace_->text(stored)) : StringId(); };
  store::BlockReader().read_all(
      *trace_, store::BlockKind::kMetadata,
      Overloaded{[&](const Run& run) { note.add(Run{.begin = run.begin}); },
                 [&](const ClockAnchor& anchor) { note.add(anchor); },
                 [&](const Process& process) {
                   note.add(Process{.process = process.process, .rank = process.rank});
                 },
                 [&](const Property& property) {
                   const std::string_view key = trace_->text(property.key);
                   if (key == store::run_key::kPlace || key == store::run_key::kPath) return;
                   if (key.starts_with("run.") || key == "WORLD_SIZE")
                     note.add(Property{0, text(property.key), text(property.value)});
                 }});
  note.add(Property{0, note.intern(store::run_key::kPlace), note.intern(store::digest_of(names_.identity))});
  const std::filesystem::path root = std::filesystem::absolute(names_.root).lexically_normal();
  for (const std::filesystem::path& written : written_) {
    const auto inner = std::filesystem::absolute(written).lexically_normal().lexically_relative(root);
    note.add(Property{0, note.intern(kNoteFileKey), note.intern(inner.string())});
  }
  note.finish({.end{clock_ns()}});
  if (note.error()) throw std::system_error(note.error(), "cannot write in " + names_.root.string());
}

void RocprofPlace::publish_note() {
  formats::Staging staging({names_.root, true}, true);
  write_note(
      staging.open_descriptor(std::string(kNotePrefix) + *store::RunFacts(*trace_).recordings.begin()).get());
  staging.commit();
}

void RocprofPlace::set_earlier_aside() {
  Notes notes;
  UniqueFd own = temporary_file();
  write_note(own.get());
  notes.add({std::move(own), "this run's note"}, {});
  notes.add_all_in(names_.root);

  std::set<std::filesystem::path> aside;
  for (const auto& [file, version] : earlier_) {
    if (version_of(file) == version) aside.insert(file);
  }
  std::set<std::filesystem::path> staying;
  for (const std::vector<size_t>& run : formats::separate_runs(notes.facts)) {
    const auto is_here = [&](size_t note) { return notes.facts[note].place == notes.facts[0].place; };
    const bool is_replaced = std::ranges::count(run, 0) == 0 && std::ranges::any_of(run, is_here);
    for (const size_t note : run)
      (is_replaced ? aside : staying).insert(notes.files[note].begin(), notes.files[note].end());
  }
  std::vector<std::filesystem::path> files;
  // The notes go last, so that what is left after a crash is still listed.
  for (const bool takes_notes : {false, true}) {
    for (const std::filesystem::path& file : aside) {
      const bool is_note = file.filename().string().starts_with(kNotePrefix);
      if (is_note != takes_notes || staying.contains(file) || formats::is_among(file, inputs_)) continue;
      const formats::Origin origin = formats::origin_of(file);
      if (origin == formats::Origin::kOwnExport || origin == formats::Origin::kProfiler)
        files.push_back(file);
    }
  }
  if (const std::string moved = formats::set_aside(files, names_.root); !moved.empty()) tell(moved);
}

void RocprofPlace::commit(formats::Staging& staging, store::TraceFile& trace,
                          const std::map<std::filesystem::path, std::filesystem::path>& alternatives) {
  staging.finish_writing();
  // Ranks take turns, where the file system has locks.
  const UniqueFd root(open(names_.root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(root.get(), LOCK_EX);
  if (!trace_) {
    trace_.emplace(UniqueFd(fcntl(trace.descriptor(), F_DUPFD_CLOEXEC, 0)), trace.name());
    set_earlier_aside();
    for (const store::RunFacts::Ranks& ranks : store::RunFacts(trace).ranks)
      needs_note_ = needs_note_ || !ranks.numbers.empty();
  }
  const auto is_taken = [](const std::filesystem::path& path) {
    return formats::origin_of(path) != formats::Origin::kNothing;
  };
  const bool steps_aside =
      std::ranges::any_of(alternatives, [&](const auto& each) { return is_taken(each.first); });
  for (const auto& [wanted, other] : alternatives) {
    if (steps_aside && wanted == alternatives.begin()->first)
      tell("another process has files of these names, so this one's have its pid in theirs");
    if (steps_aside && is_taken(other)) throw std::runtime_error(other.string() + " is there already");
    const std::filesystem::path& path = steps_aside ? other : wanted;
    if (steps_aside) staging.redirect(wanted, other.filename());
    written_.insert(path);
    if (const auto is_match = [&](const std::string& pattern) { return formats::matches(pattern, path); };
        std::ranges::none_of(names_.patterns, is_match) &&
        std::ranges::none_of(names_.shared_patterns, is_match))
      needs_note_ = true;
  }
  if (needs_note_ && !written_.empty()) publish_note();
  staging.commit();
}

}  // namespace gputap::cli
