// rocprofv3's ui_output folder: occupancy.json has every wave's begin and end, code.json each instruction's
// totals, and one file for each wave of the target compute unit has what that executed.

#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include "base/words.h"
#include "import/att_names.h"
#include "import/input_file.h"
#include "import/thread_traces.h"
#include "waves/traced_waves.h"

namespace gputap::formats {
namespace {

using Node = rapidjson::Value;

constexpr size_t kMaxDecodedFileBytes = size_t{1} << 30;

[[noreturn]] void refuse_shape(std::string_view what) {
  throw std::runtime_error(fmt::format("expected {}", what));
}

const Node& member(const Node& object, const char* key) {
  if (!object.IsObject() || !object.HasMember(key)) refuse_shape(fmt::format("the key \"{}\"", key));
  return object[key];
}

// rocprofv3 writes an empty list as null.
std::span<const Node> items(const Node& list, size_t least = 0) {
  if (list.IsNull() && least == 0) return {};
  if (!list.IsArray() || list.Size() < least)
    refuse_shape(least != 0 ? fmt::format("rows of {} values", least) : "a list");
  return {list.Begin(), list.End()};
}

template <class Number = uint64_t>
Number count_in(const Node& value) {
  if (!value.IsUint64() || value.GetUint64() > std::numeric_limits<Number>::max())
    refuse_shape("a whole number that is not negative");
  return static_cast<Number>(value.GetUint64());
}

std::string_view text_in(const Node& value) {
  if (!value.IsString()) refuse_shape("a string");
  return {value.GetString(), value.GetStringLength()};
}

void read_document(const std::filesystem::path& path, const std::function<void(const Node&)>& read) {
  try {
    if (std::filesystem::file_size(path) > kMaxDecodedFileBytes)
      throw std::runtime_error("it is larger than 1 GiB");
    InputFile input(path);
    while (!input.is_drained() && input.size() <= kMaxDecodedFileBytes) input.want(2 * input.size() + 1);
    rapidjson::Document document;
    if (document.ParseInsitu<rapidjson::kParseIterativeFlag>(input.data()).HasParseError())
      throw std::runtime_error(fmt::format("at byte {}: {}", document.GetErrorOffset(),
                                           rapidjson::GetParseError_En(document.GetParseError())));
    read(document);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path.filename().string(), error.what()));
  }
}

class DecodedFolder {
 public:
  explicit DecodedFolder(waves::Results& results) : results_(results), waves_(results) {}

  // Returns the kernel with the most waves.
  std::string read_occupancy(const Node& root) {
    if (!root.IsObject()) refuse_shape("a list of events for each shader engine");
    std::map<uint64_t, uint64_t> events_of_kernel;
    for (const auto& entry : root.GetObject()) {
      const std::optional<uint32_t> engine = whole_number<uint32_t>(text_in(entry.name));
      for (const Node& event : engine ? items(entry.value) : std::span<const Node>()) {
        const auto row = items(event, 6);
        const waves::WavePlace place{*engine, count_in<uint32_t>(row[1]), count_in<uint32_t>(row[2]),
                                     count_in<uint32_t>(row[3])};
        count_in(row[4]) != 0 ? waves_.begin(place, count_in(row[0])) : waves_.end(place, count_in(row[0]));
        ++events_of_kernel[count_in(row[5])];
      }
    }
    waves_.write();
    const Node& kernels = member(root, "dispatches");
    const auto most =
        std::ranges::max_element(events_of_kernel, {}, [](const auto& kernel) { return kernel.second; });
    if (most == events_of_kernel.end()) return {};
    // One without a symbol is given as "1 / 0x4900".
    const std::string_view name = text_in(member(kernels, std::to_string(most->first).c_str()));
    return std::string(contains(name, " / 0x") ? "" : name);
  }

  // Its columns: assembly, unused, number, source, code object, address, hits, latency, stall and idle.
  void read_code(const Node& root) {
    results_.inspection().instructions = 0;
    std::string function;
    for (const Node& line : items(member(root, "code"))) {
      const auto row = items(line, 10);
      if (const std::string_view label = text_in(row[0]); label.starts_with(';')) {
        function = trimmed(label.substr(1));
        continue;
      }
      waves::InstructionTotals& totals = results_.instruction(count_in(row[4]), 0, count_in(row[5]));
      totals.function = function;
      totals.assembly = text_in(row[0]);
      // The places where it was inlined follow.
      totals.source = waves::parse_source_line(text_in(row[3]).substr(0, text_in(row[3]).find(" -> ")));
      totals.record.hits = count_in(row[6]);
      totals.record.cycles = count_in(row[7]);
      totals.record.stall_cycles = count_in(row[8]);
      totals.record.idle_cycles = count_in(row[9]);
      by_number_[count_in(row[2])] = &totals;
    }
  }

  // An instruction's columns: time, category, stall, duration and its number in code.json.
  void read_wave(const Node& root, uint32_t engine) {
    const Node& wave = member(root, "wave");
    const auto field = [&](const char* key) { return count_in<uint32_t>(member(wave, key)); };
    const Maybe32 number =
        waves_.find({engine, field("cu"), field("simd"), field("slot")}, count_in(member(wave, "begin")));
    for (const Node& instruction : items(member(wave, "instructions"))) {
      const auto row = items(instruction, 5);
      const auto totals = by_number_.find(count_in(row[4]));
      waves_.add(number,
                 {count_in(row[0]), count_in<uint32_t>(row[1]), count_in<uint32_t>(row[2]),
                  count_in<uint32_t>(row[3])},
                 totals != by_number_.end() ? totals->second : nullptr);
    }
  }

 private:
  waves::Results& results_;
  waves::TracedWaves waves_;
  std::map<uint64_t, waves::InstructionTotals*> by_number_;
};

}  // namespace

std::string read_decoded_folder(const std::filesystem::path& occupancy_file, waves::Results& results) {
  std::map<std::string, std::filesystem::path> files;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(occupancy_file).parent_path()))
    files[lower_case(entry.path().filename().string())] = entry.path();
  DecodedFolder folder(results);
  std::string kernel;
  read_document(occupancy_file, [&](const Node& root) { kernel = folder.read_occupancy(root); });
  if (files.contains("code.json"))
    read_document(files["code.json"], [&](const Node& root) { folder.read_code(root); });
  for (const auto& [name, path] : files) {
    if (const std::optional<uint32_t> engine = engine_of_wave_file(name))
      read_document(path, [&](const Node& root) { folder.read_wave(root, *engine); });
  }
  return kernel;
}

}  // namespace gputap::formats
