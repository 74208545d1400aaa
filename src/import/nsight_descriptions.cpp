// The host, the processes and their devices.

#include "import/nsight_file.h"
#include "schema/recorded_variables.h"

namespace gputap::formats {
namespace {

std::string_view unquoted(std::string_view text) {
  return text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2)
                                                                         : text;
}

// The file has the whole environment of the command that nsys started.
void describe_nsight_command(NsightFile& file) {
  std::set<uint32_t> workers;
  for (const auto& [process, device] : file.used_devices) workers.insert(process);
  std::string command;
  const auto* best_launcher = kRankVariables.end();
  file.for_each<2>("META_DATA_CAPTURE", "name value", [&](const auto& cells) {
    const auto [key, value] = std::pair(cells[0].text(), cells[1].text());
    if (key == "PROCESS_0:COMMAND" || key.starts_with("PROCESS_0:ARGUMENT_"))
      command.append(command.empty() ? "" : " ") += value;
    // A launcher's settings are not those of its several ranks.
    if (key != "PROCESS_0:ENVIRONMENT_VARIABLE" || workers.size() != 1 || !contains(value, "=")) return;
    const std::string_view name = value.substr(0, value.find('='));
    const std::string_view setting = unquoted(value.substr(name.size() + 1));
    if (std::ranges::count(kRecordedVariables, name) != 0)
      file.trace.add(Property{*workers.begin(), file.trace.intern(name), file.trace.intern(setting)});
    const auto* launcher = std::ranges::find(kRankVariables, name);
    if (const std::optional<uint32_t> rank = whole_number<uint32_t>(setting);
        rank && launcher < best_launcher) {
      best_launcher = launcher;
      file.trace.process(*workers.begin()).rank = *rank;
    }
  });
  file.trace.run().command = file.trace.intern(command);
}

void describe_nsight_processes(NsightFile& file) {
  const auto is_used = [&](SqlCell global) { return file.pids.contains(NsightFile::pid_in(global)); };
  file.for_each<2>("PROCESSES", "globalPid name", [&](const auto& cells) {
    if (is_used(cells[0]))
      file.trace.process(file.process_of(cells[0])).command = file.trace.intern(cells[1].text());
  });
  file.for_each<2>("MPI_RANKS", "globalTid rank", [&](const auto& cells) {
    if (is_used(cells[0])) file.trace.process(file.process_of(cells[0])).rank = cells[1].count32();
  });
  file.for_each<2>("ThreadNames", "globalTid nameId", [&](const auto& cells) {
    if (is_used(cells[0]))
      file.trace.add(Label{file.process_of(cells[0]), LabelKind::kThread, NsightFile::thread_in(cells[0]),
                           file.name_of(cells[1])});
  });
}

std::map<uint32_t, Device> nsight_gpus(NsightFile& file) {
  std::map<uint32_t, Device> gpus;
  const auto add = [&](const auto& cells) {
    const auto& [id, cuda_id, name, uuid, units, major, minor, hertz, memory, cache, bandwidth, warp, block,
                 shared] = cells;
    Device& gpu = gpus[(cuda_id ? cuda_id : id).bits32()];
    gpu = {.kind = DeviceKind::kGpu,
           .name = file.trace.intern(name.text()),
           .vendor = file.trace.intern("NVIDIA")};
    if (major) gpu.architecture = file.trace.intern(fmt::format("sm_{}{}", major.whole(), minor.whole()));
    if (!uuid.text().empty()) gpu.identity = file.trace.intern(fmt::format("GPU-{}", uuid.text()));
    if (hertz.count()) gpu.clock_mhz = static_cast<uint32_t>(hertz.bits() / 1'000'000);
    std::tie(gpu.compute_units, gpu.wave_size, gpu.max_workgroup_size) =
        std::tuple(units.count32(), warp.count32(), block.count32());
    std::tie(gpu.memory_bytes, gpu.cache_bytes, gpu.lds_bytes) =
        std::tuple(memory.count(), cache.count(), shared.count());
    gpu.memory_bytes_per_second = bandwidth.count();
  };
  const std::string rest =
      " name uuid smCount computeMajor computeMinor clockRate totalMemory l2CacheSize memoryBandwidth "
      "threadsPerWarp "
      "maxThreadsPerBlock maxShmemPerBlock";
  // Newer releases list each process's own numbers apart.
  const bool has_map = file.database.has_table("TARGET_INFO_CUDA_DEVICE");
  file.for_each<14>("TARGET_INFO_GPU", (has_map ? "id id" : "id cuDevice") + rest, add);
  return gpus;
}

void describe_nsight_devices(NsightFile& file) {
  const std::map<uint32_t, Device> gpus = nsight_gpus(file);
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> gpu_of;
  file.for_each<3>("TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", [&](const auto& cells) {
    if (file.pids.contains(cells[0].bits32()))
      gpu_of[{file.trace.process_of(cells[0].bits32()), cells[1].bits32()}] = cells[2].bits32();
  });
  for (const std::pair<uint32_t, uint32_t>& used : file.used_devices) {
    const auto gpu = gpus.find(gpu_of.contains(used) ? gpu_of[used] : used.second);
    if (gpu == gpus.end()) continue;
    Device device = gpu->second;
    std::tie(device.process, device.agent) = used;
    device.index = device.agent;
    device.backend = Backend::kCuda;
    file.trace.add(device);
  }
}

}  // namespace

void import_nsight_descriptions(NsightFile& file) {
  TraceBuilder& trace = file.trace;
  describe_nsight_command(file);
  describe_nsight_processes(file);
  describe_nsight_devices(file);
  file.for_each<2>("TARGET_INFO_SYSTEM_ENV", "name value", [&](const auto& cells) {
    if (cells[0].text() == "Hostname") trace.run().host = trace.intern(cells[1].text());
  });
  file.for_each<1>("TARGET_INFO_SESSION_START_TIME", "utcEpochNs", [&](const auto& wall) {
    // A time of 0 is absent.
    const SqlCell one({GPUTAP_VALUE_SIGNED, {.signed_number = 1}});
    if (wall[0].count()) trace.add(ClockAnchor{trace.time(file.ns_of(one)), wall[0].bits() + 1});
  });
  file.for_each<1>("DIAGNOSTIC_EVENT", "text", [&](const auto& text) {
    if (text[0].text().starts_with("Not all CUDA events"))
      trace.note("Nsight Systems warned that it may not have collected all of CUDA's events");
  });
}

}  // namespace gputap::formats
