#include "telemetry/modules/amd_passes.h"

#include <sys/mman.h>

#include "base/whole_file.h"
#include "base/words.h"

namespace gputap::modules {
namespace {

constexpr uint64_t kWindow = 10 * kMillisecond;
constexpr std::string_view kMetricPrefix = "field_";

// Counts are scaled to a window of exactly 10 ms, and rates are for a millisecond.
constexpr auto kProfilingFields = std::to_array<ProfilingField>({
    {GPUTAP_FIELD_OCCUPANCY, "first_known(OccupancyPercent, occupancy_percent)", true},
    {GPUTAP_FIELD_ACTIVE_CYCLES, "1e7 * GRBM_GUI_ACTIVE / duration_ns", false},
    {GPUTAP_FIELD_WAVES, "1e7 * SQ_WAVES / duration_ns", true},
    {GPUTAP_FIELD_ELAPSED_CYCLES, "1e7 * GRBM_COUNT / duration_ns", false},
    {GPUTAP_FIELD_TENSOR_ACTIVE, "first_known(MfmaUtil, 100 * MATRIX_SHARE)", true},
    {GPUTAP_FIELD_ENGINE_ACTIVE, "first_known(GPU_UTIL / 100, GRBM_GUI_ACTIVE / GRBM_COUNT)", false},
    {GPUTAP_FIELD_MEMORY_READ, "1e6 * first_known(FETCH_SIZE, dram_read_bytes / 1024) / duration_ns", false},
    {GPUTAP_FIELD_MEMORY_WRITTEN, "1e6 * first_known(WRITE_SIZE, dram_write_bytes / 1024) / duration_ns",
     false},
    {GPUTAP_FIELD_OPERATIONS_16,
     "1e6 * first_known(TOTAL_16_OPS, fp16_flops + 512 * (SQ_INSTS_VALU_MFMA_MOPS_F16 + "
     "SQ_INSTS_VALU_MFMA_MOPS_BF16)) / duration_ns",
     true},
    {GPUTAP_FIELD_OPERATIONS_32,
     "1e6 * first_known(TOTAL_32_OPS, fp32_flops + 512 * SQ_INSTS_VALU_MFMA_MOPS_F32) / duration_ns", true},
    {GPUTAP_FIELD_OPERATIONS_64,
     "1e6 * first_known(TOTAL_64_OPS, fp64_flops + 512 * SQ_INSTS_VALU_MFMA_MOPS_F64) / duration_ns", true},
});

std::string metric_of(uint32_t field) { return std::string(kMetricPrefix) + std::to_string(field); }

void require(gputap_status_t status) {
  if (status != GPUTAP_SUCCESS)
    throw Absence(status == GPUTAP_ERROR_IN_USE ? GPUTAP_MODULE_CONFLICT : GPUTAP_MODULE_DEVICE_ERROR,
                  gputap_last_error());
}

void keep_values(const gputap_record_t* begin, const gputap_record_t* end, void* values) {
  for (const gputap_record_t* record = begin; record != end; record = gputap_next_record(record)) {
    const auto* counter = reinterpret_cast<const gputap_counter_t*>(record);
    const auto field = whole_number<uint32_t>(counter->name + kMetricPrefix.size());
    (*static_cast<Passes::Values*>(values))[{record->device, field.value_or(0)}] = counter->value;
  }
}

}  // namespace

std::span<const ProfilingField> profiling_fields() { return kProfilingFields; }

Passes::Passes() : definitions_(memfd_create("metrics", MFD_CLOEXEC)) {
  std::string text;
  for (const ProfilingField& field : kProfilingFields)
    text += "<metric name=" + metric_of(field.id) + " expr=\"" + field.formula + "\"></metric>\n";
  if (!write_at(definitions_.get(), 0, text)) throw_errno("cannot keep the fields' formulas");
  const gputap_buffer_options_t options{
      .size = sizeof options, .callback = keep_values, .user = &values_, .capacity_bytes = 1 << 18};
  require(gputap_buffer_create(&options, &buffer_));
}

Passes::~Passes() {
  sessions_.clear();
  gputap_buffer_destroy(buffer_);
}

Passes::Session Passes::session_for(const std::string& metrics, const std::vector<uint32_t>& gpus) {
  gputap_session_t handle = nullptr;
  require(gputap_session_create(&handle));
  Session session(handle);
  const std::string file = "/proc/self/fd/" + std::to_string(definitions_.get());
  // The only sample is the one that stopping takes.
  const gputap_filter_t filter{.size = sizeof filter,
                               .kinds = GPUTAP_KIND_SAMPLE,
                               .buffer = buffer_,
                               .device_count = static_cast<uint32_t>(gpus.size()),
                               .devices = gpus.data(),
                               .counters = metrics.c_str(),
                               .metrics_file = file.c_str(),
                               .sample_interval_ns = kSecond};
  if (gputap_session_add_filter(handle, &filter) == GPUTAP_SUCCESS) return session;
  refusal_ = gputap_last_error();
  return nullptr;
}

bool Passes::can_measure(uint32_t field) { return session_for(metric_of(field), {}) != nullptr; }

// Each field goes into the first pass that has room for it.
void Passes::plan() {
  sessions_.clear();
  std::vector<std::string> lists;
  for (const uint32_t field : fields_) {
    for (size_t pass = 0; pass <= lists.size(); ++pass) {
      const std::string list = (pass < lists.size() ? lists[pass] + "," : "") + metric_of(field);
      Session session = session_for(list, gpus_);
      if (session == nullptr) continue;
      lists.resize(std::max(lists.size(), pass + 1));
      sessions_.resize(lists.size());
      lists[pass] = list;
      sessions_[pass] = std::move(session);
      break;
    }
  }
}

Passes::Values Passes::measure(const std::set<uint32_t>& fields, const std::vector<uint32_t>& gpus) {
  if (fields != fields_ || gpus != gpus_) {
    fields_ = fields;
    gpus_ = gpus;
    plan();
  }
  for (const Session& session : sessions_) {
    require(gputap_session_start(session.get()));
    sleep_ns(kWindow);
    require(gputap_session_stop(session.get()));
  }
  require(gputap_buffer_flush(buffer_));
  return std::exchange(values_, {});
}

}  // namespace gputap::modules
