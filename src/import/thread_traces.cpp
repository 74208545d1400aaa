#include "import/thread_traces.h"

#include <deque>

#include "base/whole_file.h"
#include "base/words.h"
#include "import/att_names.h"
#include "schema/att_header.h"
#include "schema/wire.h"
#include "waves/thread_trace.h"

namespace gputap::formats {
namespace {

using FilePath = std::filesystem::path;

AttName name_of(const Source& source) { return parse_att_name(source.path.stem().string()); }

std::string raw_bytes(const FilePath& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot read " + path.string());
  const auto size = static_cast<size_t>(lseek(file.get(), 0, SEEK_END));
  if (size > wire::kMaxCaptureBytes) throw std::runtime_error(path.string() + " is larger than 4 GiB");
  return read_at(file.get(), 0, size);
}

waves::EngineTraces read_engines(std::span<const Source* const> sources) {
  waves::EngineTraces engines;
  for (const Source* source : sources) {
    std::string bytes = raw_bytes(source->path);
    uint64_t header = 0;
    if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header)
      throw std::runtime_error("it is too short for a thread trace");
    const uint32_t engine =
        name_of(*source).engine.value_or(is_gfx9_att_header(header) ? shader_engine_in(header) : 0);
    engines[engine] = std::move(bytes);
  }
  return engines;
}

std::deque<waves::AmdCode> code_beside(const Source& source) {
  std::deque<waves::AmdCode> code;
  const std::string prefix = name_of(source).prefix;
  for (const auto& entry : std::filesystem::directory_iterator(source.folder())) {
    const std::string file = entry.path().filename();
    if (const std::optional<CodeName> name = parse_code_name(file); name && file.starts_with(prefix))
      code.emplace_back(name->number, name->load_delta, [path = entry.path()] { return raw_bytes(path); });
  }
  return code;
}

// The function that took the most cycles.
std::string busiest_function(waves::Results& results) {
  const auto busiest = std::ranges::max_element(
      results.instructions(), {}, [](const auto& each) { return each.record.cycles.value_or(0); });
  return busiest != results.instructions().end() ? busiest->function : "";
}

void import_raw(std::span<const Source* const> sources, waves::Results& results,
                std::set<std::string>& notices) {
  std::deque<waves::AmdCode> objects = code_beside(*sources[0]);
  std::vector<waves::AmdCode*> code;
  code.reserve(objects.size());
  for (waves::AmdCode& object : objects) code.push_back(&object);
  waves::decode_thread_trace(read_engines(sources), code, "", results, notices);
  if (!results.inspection().waves)
    throw std::runtime_error(
        "it is no thread trace of gfx9, and one of a later GPU needs AMD's rocprof-trace-decoder; set "
        "GPUTAP_ATT_DECODER to its folder");
}

}  // namespace

std::vector<std::vector<const Source*>> group_thread_traces(std::span<const Source> sources) {
  std::vector<std::vector<const Source*>> groups;
  std::set<FilePath> decoded;
  for (const Source& source : sources) {
    if (source.format == Source::Format::kDecodedThreadTrace && decoded.insert(source.folder()).second)
      groups.push_back({&source});
  }
  std::map<std::pair<FilePath, std::string>, size_t> places;
  for (const Source& source : sources) {
    if (source.format != Source::Format::kThreadTrace) continue;
    const AttName name = name_of(source);
    const FilePath folder = source.folder();
    // With -o, rocprofv3 has the raw files a level below.
    if (decoded.contains(folder) || decoded.contains(folder / name.decoded_folder) ||
        decoded.contains(folder.parent_path() / name.decoded_folder))
      continue;
    const auto [place, is_new] = places.try_emplace({folder, name.group}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&source);
  }
  return groups;
}

void import_thread_trace(std::span<const Source* const> sources, UniqueFd file) {
  const Source& first = *sources[0];
  const bool is_raw = first.format == Source::Format::kThreadTrace;
  AttName name = is_raw ? name_of(first) : AttName();
  if (const std::string folder = first.folder().filename(); !is_raw && contains(folder, "_dispatch_"))
    name.dispatch = whole_number<uint64_t>(folder.substr(folder.rfind('_') + 1)).value_or(1);

  // The files have no time of day.
  const Time begin{kSecond};
  store::TraceWriter trace(std::move(file));
  trace.add(Run{.begin = begin, .source = trace.intern(is_raw ? "att" : "ui_output")});
  trace.add(Process{.begin = begin, .process = 1, .pid = name.pid});
  waves::Results results(trace, {.begin = begin,
                                 .end = begin,
                                 .dispatch = name.dispatch,
                                 .process = 1,
                                 .backend = Backend::kHsa,
                                 .method = Method::kHardware});
  std::set<std::string> notices;
  if (is_raw) {
    import_raw(sources, results, notices);
  } else {
    name.kernel = read_decoded_folder(first.path, results);
  }
  if (name.kernel.empty()) name.kernel = busiest_function(results);
  if (!name.kernel.empty()) results.inspection().kernel = trace.intern(name.kernel);
  results.finish();
  for (const std::string& notice : notices) trace.add(Notice{.text = trace.intern(notice)});
  trace.finish({results.inspection().end});
  if (trace.error()) throw std::system_error(trace.error(), "cannot write a temporary file");
}

}  // namespace gputap::formats
