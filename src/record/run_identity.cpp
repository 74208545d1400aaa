#include "record/run_identity.h"

#include <fmt/core.h>

#include <fstream>

#include "record/placeholders.h"
#include "schema/job.h"
#include "store/run_facts.h"

namespace gputap::record {
namespace {

// All of them, since an inner launcher can run many times within one job of an outer.
std::string job_name() {
  std::string name;
  for (const char* variable :
       {"SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID",
        "PALS_APID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "TORCHELASTIC_RUN_ID",
        "TORCHELASTIC_RESTART_COUNT"}) {
    const std::string_view value = environment_value(variable);
    // torchrun's id is "none" unless it is given one.
    if (!value.empty() && value != "0" && value != "none")
      name += fmt::format("{}{}={}", name.empty() ? "" : " ", variable, value);
  }
  return name;
}

}  // namespace

TracePlace trace_place(const std::string& output, const std::vector<std::string>& command, pid_t pid) {
  constexpr std::string_view kNameInFolder = "%tag%-%pid%.gputap";
  TracePlace place{output, expand_placeholders(output, command, pid)};
  if (std::error_code ignored;
      !place.path.has_filename() || std::filesystem::is_directory(place.path, ignored)) {
    place.pattern /= kNameInFolder;
    place.path /= expand_placeholders(kNameInFolder, command, pid);
  }
  return place;
}

std::vector<std::pair<std::string_view, std::string>> run_properties(const Run& run,
                                                                     const TracePlace& place) {
  const auto resolved = [](const std::filesystem::path& given) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::current_path(ignored) / given, ignored);
  };
  std::vector<std::pair<std::string_view, std::string>> properties{
      {store::run_key::kPlace, store::digest_of(resolved(place.pattern).string())},
      {store::run_key::kPath, store::digest_of(resolved(place.path).string())},
      {store::run_key::kFolder, store::digest_of(resolved(place.path).parent_path().filename().string())}};
  properties.emplace_back(
      store::run_key::kRecording,
      store::digest_of(fmt::format("{} {} {} {}", host_name(), this_boot_id(), getpid(), run.begin.value)));
  if (const std::string job = job_name(); !job.empty()) properties.emplace_back(store::run_key::kJob, job);
  if (const Maybe32 rank = process_rank())
    properties.emplace_back(store::run_key::kRank, std::to_string(*rank));
  if (const Maybe32 size = job_size()) properties.emplace_back(store::run_key::kSize, std::to_string(*size));
  return properties;
}

Maybe32 job_size() {
  return first_number_in_environment(
      {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_SIZE", "SLURM_NTASKS"});
}

std::string this_boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace gputap::record
