// The names of the files of AMD's thread traces, which hold what the files themselves do not say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputap::formats {

// rocprofv3's PID_AGENT_shader_engine_ENGINE_DISPATCH.att, or rocprofv2's KERNEL_vN_seENGINE.att.
struct AttName {
  // What the files of one dispatch share.
  std::string group;
  // What its code objects' names begin with.
  std::string prefix;
  std::string kernel;
  uint32_t pid = 0;
  std::optional<uint32_t> engine;
  uint64_t dispatch = 1;
  // Where rocprofv3 puts the decoded files of this dispatch. Else empty.
  std::string decoded_folder;
};
AttName parse_att_name(std::string_view stem);

// rocprofv3's *_code_object_id_N.out. gputap adds _at_0xDELTA, since its traces do not say where code was
// loaded.
struct CodeName {
  uint64_t number = 0;
  std::optional<uint64_t> load_delta;
};
std::optional<CodeName> parse_code_name(std::string_view name);

// Of seE_smS_slL_wvW.json, in lower case.
std::optional<uint32_t> engine_of_wave_file(std::string_view name);

std::string decoded_folder_name(std::string_view agent, uint64_t dispatch);

}  // namespace gputap::formats
