#include "compat/rocprofiler_v2/route.h"

#include <unistd.h>

#include <cmath>

#include "base/system.h"
#include "compat/operations.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/code_objects.h"
#include "compat/rocprofiler_v2/ids.h"

namespace gputap::rocprofiler_v2 {
namespace {

constexpr uint32_t kHsaCopy = 1;

uint32_t or_zero(uint32_t number) { return number != GPUTAP_ABSENT32 ? number : 0; }

rocprofiler_record_tracer_t tracer_record(rocprofiler_tracer_activity_domain_t domain, uint32_t operation,
                                          const gputap_record_t& header) {
  return {.header{ROCPROFILER_TRACER_RECORD, {ids().new_record()}},
          .domain = domain,
          .operation_id{operation},
          .correlation_id{header.correlation},
          .timestamps{{header.begin_ns}, {header.end_ns}},
          .agent_id{or_zero(header.agent)},
          .thread_id{or_zero(header.thread)}};
}

rocprofiler_record_tracer_t call_record(const gputap_call_t& call) {
  return tracer_record(call.api == GPUTAP_API_HIP ? ACTIVITY_DOMAIN_HIP_API : ACTIVITY_DOMAIN_HSA_API,
                       call.function, call.header);
}

rocprofiler_record_profiler_t dispatch_record(const gputap_dispatch_t& dispatch) {
  const gputap_record_t& header = dispatch.header;
  const auto [kernel, queue_index] = ids().of_dispatch(dispatch);
  const auto [x, y, z] = dispatch.workgroup;
  return {.header{ROCPROFILER_PROFILER_RECORD, {dispatch.id}},
          .kernel_id{kernel},
          .gpu_id{header.agent},
          .queue_id{dispatch.queue},
          .timestamps{{header.begin_ns}, {header.end_ns}},
          .kernel_properties{.grid_size = dispatch.grid[0] * dispatch.grid[1] * dispatch.grid[2],
                             .workgroup_size = uint64_t{or_zero(x)} * or_zero(y) * or_zero(z),
                             .lds_size = or_zero(dispatch.lds_bytes),
                             .scratch_size = or_zero(dispatch.scratch_bytes),
                             .arch_vgpr_count = or_zero(dispatch.vector_registers),
                             .accum_vgpr_count = or_zero(dispatch.accumulation_registers),
                             .sgpr_count = or_zero(dispatch.scalar_registers),
                             .wave_size = or_zero(dispatch.wave_size)},
          .thread_id{or_zero(header.thread)},
          .queue_idx{queue_index},
          .correlation_id{header.correlation}};
}

bool is_gfx9(uint32_t node) {
  gputap_agent_t gpu{.size = sizeof gpu};
  check(agent().find_agent(GPUTAP_BACKEND_HSA, node, &gpu));
  return std::string_view(gpu.architecture).starts_with("gfx9");
}

}  // namespace

void Route::on_record(const gputap_record_t* record, const gputap_record_t* /*end*/, void* route) {
  auto& self = *static_cast<Route*>(route);
  if (self.is_open_ && record->backend == GPUTAP_BACKEND_HSA)
    with_status("rocprofiler", [&] { self.take(*record); });
}

void Route::on_call(uint32_t phase, const gputap_call_t* call, void* route) {
  const auto& self = *static_cast<Route*>(route);
  if (!self.is_open_ || is_in_callback()) return;
  rocprofiler_record_tracer_t record = call_record(*call);
  record.phase = phase == GPUTAP_PHASE_ENTER ? ROCPROFILER_PHASE_ENTER : ROCPROFILER_PHASE_EXIT;
  record.api_data.hip = static_cast<const hip_api_data_s*>(call->arguments);
  self.call_back(record);
}

void Route::on_marker(uint32_t operation, const roctx_api_data_t& data) {
  if (!is_open_) return;
  rocprofiler_record_tracer_t record = tracer_record(
      ACTIVITY_DOMAIN_ROCTX, operation, {.thread = static_cast<uint32_t>(gettid()), .begin_ns = clock_ns()});
  const bool has_id = operation == ROCTX_API_ID_roctxRangeStartA || operation == ROCTX_API_ID_roctxRangeStop;
  record.external_id = {has_id ? data.args.id : 0};
  record.phase = ROCPROFILER_PHASE_ENTER;
  record.name = data.args.message;
  if (filter_.sync_callback == nullptr) return buffer_->add(record);
  record.api_data.roctx = &data;
  // TAU makes a std::string of it, also at a range's end.
  if (record.name == nullptr) record.name = "";
  call_back(record);
}

void Route::call_back(const rocprofiler_record_tracer_t& record) const {
  call_client({session_.handle}, filter_.sync_callback, record, session_);
}

void Route::take(const gputap_record_t& record) {
  if (record.kind == GPUTAP_KIND_CALL) {
    if (!is_in_callback()) buffer_->add(call_record(reinterpret_cast<const gputap_call_t&>(record)));
  } else if (!filter_.is_of_dispatches()) {
    take_work(record);
  } else if (record.kind == GPUTAP_KIND_COUNTER) {
    const auto& counter = reinterpret_cast<const gputap_counter_t&>(record);
    gather_for(counter.dispatch);
    // Clients find columns by their place, and AMD's library gives 0 after a division by zero.
    counters_.push_back({{ids().of_counter(counter.name)}, {std::isnan(counter.value) ? 0 : counter.value}});
  } else if (record.kind == GPUTAP_KIND_THREAD_TRACE) {
    const auto& trace = reinterpret_cast<const gputap_thread_trace_t&>(record);
    gather_for(trace.dispatch);
    is_gfx9_ = is_gfx9(record.agent);
    tokens_.resize(std::max<size_t>(tokens_.size(), trace.shader_engine + 1));
    // A plugin puts the header of gfx9 before them itself.
    tokens_[trace.shader_engine] = std::string_view(static_cast<const char*>(trace.data), trace.bytes)
                                       .substr(is_gfx9_ ? sizeof(uint64_t) : 0);
  } else {
    take_dispatch(reinterpret_cast<const gputap_dispatch_t&>(record));
  }
}

void Route::gather_for(uint64_t dispatch) {
  if (std::exchange(gathered_for_, dispatch) == dispatch) return;
  counters_.clear();
  tokens_.clear();
}

void Route::take_work(const gputap_record_t& work) {
  const auto give = [&](rocprofiler_tracer_activity_domain_t domain, uint32_t operation) {
    rocprofiler_record_tracer_t record = tracer_record(domain, operation, work);
    record.queue_id = {or_zero(compat::queue_of(work))};
    if (work.kind == GPUTAP_KIND_DISPATCH)
      record.name = reinterpret_cast<const gputap_dispatch_t&>(work).symbol;
    buffer_->add(record);
  };
  ids().note_queue(or_zero(compat::queue_of(work)));
  if (filter_.has(ACTIVITY_DOMAIN_HIP_OPS)) give(ACTIVITY_DOMAIN_HIP_OPS, compat::command_of(work));
  if (filter_.has(ACTIVITY_DOMAIN_HSA_OPS) && work.kind == GPUTAP_KIND_COPY)
    give(ACTIVITY_DOMAIN_HSA_OPS, kHsaCopy);
}

void Route::take_dispatch(const gputap_dispatch_t& dispatch) {
  if (!filter_.takes_dispatch(dispatch.id)) return;
  const bool has_gathered = gathered_for_ == dispatch.id;
  if (filter_.kind == ROCPROFILER_ATT_TRACE_COLLECTION) {
    if (has_gathered) give_thread_trace(dispatch);
    return;
  }
  if (counting_ != nullptr && counting_->last_given_.load(std::memory_order_relaxed) == dispatch.id) return;
  rocprofiler_record_profiler_t record = dispatch_record(dispatch);
  if (has_gathered) {
    record.counters = counters_.data();
    record.counters_count = {counters_.size()};
  }
  last_given_.store(dispatch.id, std::memory_order_relaxed);
  buffer_->add(record);
}

void Route::give_thread_trace(const gputap_dispatch_t& dispatch) {
  std::vector<std::string> tokens = std::exchange(tokens_, {});
  std::vector<rocprofiler_record_se_att_data_t> engines;
  engines.reserve(tokens.size());
  for (std::string& each : tokens)
    engines.push_back({each.empty() ? nullptr : each.data(), static_cast<uint32_t>(each.size())});
  const rocprofiler_record_id_t capture = code_objects().create(filter_.capture_mode, is_gfx9_ ? 1 : 0);
  code_objects().start(capture);
  code_objects().stop(capture);
  const rocprofiler_record_profiler_t kernel = dispatch_record(dispatch);
  buffer_->add(rocprofiler_record_att_tracer_t{.header{ROCPROFILER_ATT_TRACER_RECORD, {ids().new_record()}},
                                               .kernel_id = kernel.kernel_id,
                                               .gpu_id = kernel.gpu_id,
                                               .queue_id = kernel.queue_id,
                                               .kernel_properties = kernel.kernel_properties,
                                               .thread_id = kernel.thread_id,
                                               .queue_idx = kernel.queue_idx,
                                               .writer_id = dispatch.id - 1,
                                               .shader_engine_data = engines.data(),
                                               .shader_engine_data_count = engines.size(),
                                               .intercept_list = code_objects().get(capture)});
  code_objects().free(capture);
}

}  // namespace gputap::rocprofiler_v2
