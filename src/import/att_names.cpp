#include "import/att_names.h"

#include <fmt/core.h>

#include "base/words.h"

namespace gputap::formats {

std::string decoded_folder_name(std::string_view agent, uint64_t dispatch) {
  return fmt::format("ui_output_agent_{}_dispatch_{}", agent, dispatch);
}

std::optional<uint32_t> engine_of_wave_file(std::string_view name) {
  if (!name.starts_with("se") || !contains(name, "_wv") || !name.ends_with(".json")) return std::nullopt;
  return whole_number<uint32_t>(name.substr(2, name.find("_sm") - 2));
}

AttName parse_att_name(std::string_view stem) {
  constexpr std::string_view kEngine = "_shader_engine_";
  AttName name{.group = std::string(stem)};
  if (const size_t at = lower_case(stem).rfind(kEngine); at != std::string_view::npos) {
    const std::vector<std::string_view> numbers = split(stem.substr(at + kEngine.size()), "_");
    const std::string_view owner = stem.substr(0, at);
    const size_t agent = owner.rfind('_') + 1;
    if (numbers.size() != 2 || !whole_number<uint64_t>(numbers[1])) return name;
    name.group = fmt::format("{} {}", owner, numbers[1]);
    name.prefix = owner.substr(0, agent);
    name.pid = whole_number<uint32_t>(owner.substr(0, owner.find('_'))).value_or(0);
    name.engine = whole_number<uint32_t>(numbers[0]);
    name.dispatch = *whole_number<uint64_t>(numbers[1]);
    name.decoded_folder = decoded_folder_name(owner.substr(agent), name.dispatch);
  } else if (const size_t engine = stem.rfind("_se"); engine != std::string_view::npos) {
    const size_t version = stem.rfind("_v", engine);
    name.engine = whole_number<uint32_t>(stem.substr(engine + 3));
    if (!name.engine || version == std::string_view::npos) return name;
    name.group = stem.substr(0, engine);
    name.kernel = stem.substr(0, version);
    name.dispatch += whole_number<uint32_t>(stem.substr(version + 2, engine - version - 2)).value_or(0);
  }
  return name;
}

std::optional<CodeName> parse_code_name(std::string_view name) {
  constexpr std::string_view kMark = "code_object_id_";
  const size_t at = name.rfind(kMark);
  if (at == std::string_view::npos || !name.ends_with(".out")) return std::nullopt;
  const std::vector<std::string_view> parts = split(name.substr(at + kMark.size()), "_.");
  const std::optional<uint64_t> number = whole_number<uint64_t>(parts[0]);
  if (!number) return std::nullopt;
  const bool has_delta = parts.size() == 4 && parts[1] == "at";
  return CodeName{*number, has_delta
                               ? std::optional(std::strtoull(std::string(parts[2]).c_str(), nullptr, 16))
                               : std::nullopt};
}

}  // namespace gputap::formats
