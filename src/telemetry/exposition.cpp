#include "telemetry/exposition.h"

#include <fmt/core.h>
#include <utf8/unchecked.h>

#include <cmath>

#include "base/whole_file.h"
#include "base/words.h"

namespace gputap::telemetry {
namespace {

// Nothing for an empty value, which to Prometheus is the same.
void add_label(std::string& labels, std::string_view name, std::string_view bytes) {
  if (bytes.empty()) return;
  std::string text;
  utf8::unchecked::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char letter : text) {
    if (letter == '\\' || letter == '"' || letter == '\n') labels += '\\';
    labels += letter == '\n' ? 'n' : letter;
  }
  labels += '"';
}

// RDC's exporter rescales five fields, and cuts off their fractions.
double as_rdc_exports(const Reading& reading) {
  switch (reading.field->id) {
    case GPUTAP_FIELD_MEMORY_USED:
    case GPUTAP_FIELD_MEMORY_TOTAL:
    case GPUTAP_FIELD_POWER:
    case GPUTAP_FIELD_CLOCK:
      return std::trunc(reading.raw() / 1e6);
    case GPUTAP_FIELD_TEMPERATURE:
      return std::trunc(reading.raw() / 1e3);
    default:
      return reading.raw();
  }
}

class Page {
 public:
  Page(const Modules& modules, bool has_rdc_names) : modules_(modules), has_rdc_names_(has_rdc_names) {}

  void add_reading(const Reading& reading) {
    const Field& field = *reading.field;
    const bool is_rdcs = has_rdc_names_ && !field.rdc_label.empty();
    std::string labels = labels_of(reading.gpu);
    if (!field.key.empty()) add_label(labels, field.key, std::to_string(reading.key));
    if (field.key == "pid") add_label(labels, "command", command_of(reading.key));
    add(is_rdcs ? lower_case(field.rdc_label) : field.metric(), field.description,
        field.kind == Field::Kind::kCounter && !is_rdcs, labels,
        is_rdcs ? as_rdc_exports(reading) : reading.in_base_unit());
  }

  void add_gpus(const Round& round, const std::vector<uint32_t>& chosen) {
    for (const uint32_t index : chosen) {
      const Gpu& gpu = modules_.gpus()[index];
      std::string labels = labels_of(index);
      add_label(labels, "model", gpu.name);
      add_label(labels, "vendor", gpu.vendor);
      add_label(labels, "pci_address", gpu.pci_address);
      add("gputap_gpu_info", "What the GPU is", false, labels, 1);
    }
    for (const uint32_t index : chosen)
      add("gputap_gpu_failing_fields", "Fields that the GPU has and could not give", false, labels_of(index),
          round.failures.contains(index) ? round.failures.at(index) : 0);
  }

  void add_modules() {
    for (const Module& module : modules_.all()) {
      if (!module.has_ever_started() && module.trouble.empty()) continue;
      std::string labels;
      add_label(labels, "module", module.name);
      add("gputap_module_up", "Whether the module answers", false, labels, module.trouble.empty() ? 1 : 0);
    }
  }

  // `value_of` gives an optional.
  void add_jobs(std::span<const JobState> jobs, const std::string& metric, std::string_view help,
                const auto& value_of) {
    for (const JobState& job : jobs) {
      std::string labels;
      // Prometheus keeps the label "job" for the target.
      add_label(labels, "job_id", job.job);
      add_label(labels, "rank", job.rank ? std::to_string(*job.rank) : "");
      add_label(labels, "pid", std::to_string(job.pid));
      if (const std::optional<double> value = value_of(job)) add(metric, help, false, labels, *value);
    }
  }

  std::string take() { return std::move(text_); }

 private:
  std::string labels_of(uint32_t gpu) const {
    std::string labels;
    if (gpu == kHost) return labels;
    add_label(labels, has_rdc_names_ ? "gpu_index" : "gpu", std::to_string(gpu));
    if (!has_rdc_names_) add_label(labels, "uuid", modules_.gpus()[gpu].uuid);
    return labels;
  }

  // Those of one metric come in a row.
  void add(const std::string& metric, std::string_view help, bool is_counter, const std::string& labels,
           double value) {
    if (std::exchange(metric_, metric) != metric)
      text_ +=
          fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric, help, is_counter ? "counter" : "gauge");
    text_ += labels.empty() ? fmt::format("{} {}\n", metric, value)
                            : fmt::format("{}{{{}}} {}\n", metric, labels, value);
  }

  const Modules& modules_;
  bool has_rdc_names_;
  std::string metric_;
  std::string text_;
};

}  // namespace

std::string command_of(uint64_t pid) {
  const UniqueFd file(open(fmt::format("/proc/{}/comm", pid).c_str(), O_RDONLY | O_CLOEXEC));
  return std::string(trimmed(read_at(file.get(), 0, 64)));
}

std::string exposition(std::span<const JobState> jobs, const Modules& modules) {
  const auto scaled = [](Maybe64 value, double unit) {
    return value ? std::optional(static_cast<double>(*value) / unit) : std::nullopt;
  };
  Page page(modules, false);
  page.add_jobs(jobs, "gputap_job_step_seconds", "The median of its latest steps",
                [&](const JobState& job) { return scaled(job.step_ns, 1e9); });
  page.add_jobs(jobs, "gputap_job_utilization_ratio", "Share of the time in which its GPUs ran its work",
                [](const JobState& job) { return job.busy_share; });
  page.add_jobs(jobs, "gputap_job_collective_ratio",
                "Share of the time in which its GPUs ran only its collectives, waiting or moving data",
                [](const JobState& job) { return job.communication_share; });
  page.add_jobs(jobs, "gputap_job_tensor_memory_bytes", "The most that its tensors took of one GPU",
                [&](const JobState& job) { return scaled(job.tensor_bytes, 1); });
  return page.take();
}

std::string exposition(const Round& round, const Selection& selection, const Modules& modules,
                       bool has_rdc_names) {
  Page page(modules, has_rdc_names);
  for (const Reading& reading : round.readings) {
    if (reading.is_number() && selection.has(reading.field->id, reading.gpu)) page.add_reading(reading);
  }
  std::vector<uint32_t> chosen;
  for (uint32_t gpu = 0; gpu < modules.gpus().size(); ++gpu) {
    if (counters::holds(selection.gpus, gpu)) chosen.push_back(gpu);
  }
  page.add_gpus(round, chosen);
  page.add_modules();
  return page.take();
}

}  // namespace gputap::telemetry
