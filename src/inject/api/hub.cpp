#include "inject/api/hub.h"

#include "inject/api/public_records.h"

namespace gputap::api {
namespace {

// Past this, a program is leaking ranges.
constexpr size_t kMaxOpenRanges = size_t{1} << 16;

std::optional<std::string> copy_of(const char* text) {
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

const char* text_of(const std::optional<std::string>& text) { return text ? text->c_str() : nullptr; }

uint64_t top_external_id() {
  const auto* stacks = inject::per_thread<ThreadStacks>();
  return stacks != nullptr && !stacks->external_ids.empty() ? stacks->external_ids.back() : GPUTAP_ABSENT64;
}

}  // namespace

Origin Hub::origin_here(uint64_t correlation) const {
  const uint64_t sessions = is_in_callback ? 0 : sessions_.started();
  if (sessions == 0) return {.correlation = correlation};
  return {correlation, sessions, top_external_id(), inject::this_thread()};
}

Origin Hub::origin_of(Backend backend, uint64_t correlation) {
  const Origin here = origin_here(0);
  return correlation != 0 ? origins_of(backend).find(correlation).value_or(Origin{.sessions = here.sessions})
                          : here;
}

void Hub::note_origin(Backend backend, uint64_t correlation) noexcept {
  if (const Origin origin = origin_here(correlation); origin.sessions != 0)
    inject::guarded([&] { origins_of(backend).note(origin); });
}

void Hub::enter(inject::ApiCall& call) noexcept {
  const Origin origin = origin_here(call.correlation);
  call.sessions = origin.sessions;
  if (call.sessions == 0) return;
  inject::guarded([&] { origins_of(inject::backend_of(call.api)).note(origin); });
  gputap_call_t record = to_public(call);
  record.header.thread = origin.thread;
  record.header.external_id = origin.external_id;
  record.header.begin_ns = clock_ns();
  sessions_.for_each(call.sessions, [&](Session& session) {
    for (Filter& filter : session.filters) filter.call_back(GPUTAP_PHASE_ENTER, record, call.matters);
  });
}

void Hub::leave(const inject::ApiCall& call, Time end, int32_t result) noexcept {
  if (call.sessions == 0) return;
  gputap_call_t record = to_public(call);
  const auto to_ns = clock_.converter();
  record.header.thread = inject::this_thread();
  record.header.external_id = top_external_id();
  record.header.begin_ns = to_ns(call.begin);
  record.header.end_ns = to_ns(end);
  record.result = result;
  sessions_.for_each(call.sessions, [&](Session& session) {
    if (record.header.begin_ns < session.created_ns) return;
    for (Filter& filter : session.filters) filter.call_back(GPUTAP_PHASE_EXIT, record, call.matters);
    session.offer(record.header, call.matters || call.gave_work);
  });
}

void Hub::offer(gputap_record_t& record, Backend backend, const Origin& origin) {
  const inject::KnownDevice* known = inject::known_device(backend, record.agent);
  record.device = known != nullptr ? known->record.index : record.agent;
  record.thread = origin.thread;
  record.external_id = origin.external_id;
  sessions_.for_each(origin.sessions, [&](Session& session) {
    if (record.end_ns >= session.created_ns) session.offer(record);
  });
}

template <class Work>
void Hub::take(const Work& work, uint8_t flags, const Texts& texts) {
  const Origin origin = origin_of(work.backend, work.correlation);
  if (origin.sessions == 0) return;
  if constexpr (std::is_same_v<Work, Allocation>) {
    // A client that adds allocations up would count the memory of a pool or a tensor twice.
    if (work.kind == MemoryKind::kPoolReserve || work.kind == MemoryKind::kTensor ||
        work.action == MemoryAction::kFail)
      return;
  }
  auto record = to_public(work, texts);
  const auto from_ticks = clock_.converter();
  const auto to_ns = [&](Time time) {
    if constexpr (DeviceWork<Work>) {
      if ((flags & wire::MessageHeader::kDeviceTimes) != 0) {
        const std::lock_guard lock(mutex_);
        return device_clocks_.to_host(work.backend, work.agent, time).value;
      }
    }
    return (flags & wire::MessageHeader::kSystemTimes) != 0 ? time.value : from_ticks(time);
  };
  if constexpr (requires { work.time; }) {
    record.header.begin_ns = record.header.end_ns = to_ns(work.time);
  } else {
    record.header.begin_ns = to_ns(work.begin);
    record.header.end_ns = to_ns(work.end);
  }
  if constexpr (std::is_same_v<Work, Dispatch>) {
    if (work.timing == Timing::kSerialized) return offer_counted(record, work.backend, origin);
  }
  offer(record.header, work.backend, origin);
}

void Hub::offer_counted(gputap_dispatch_t& dispatch, Backend backend, const Origin& origin) {
  Origin later = origin;
  later.sessions = 0;
  for (uint64_t set = origin.sessions; set != 0; set &= set - 1) {
    sessions_.for_each(set & -set, [&](Session& session) {
      const Filter* filter = session.counting_filter();
      if (filter != nullptr && filter->buffer()->is_direct()) later.sessions |= set & -set;
    });
  }
  Origin earlier = origin;
  earlier.sessions &= ~later.sessions;
  offer(dispatch.header, backend, earlier);
  gputap_counter_t counter{.header = dispatch.header, .kernel = dispatch.name, .dispatch = dispatch.id};
  counter.header.kind = GPUTAP_KIND_COUNTER;
  offer_counters(counter, backend, origin.sessions);
  offer(dispatch.header, backend, later);
}

void Hub::offer_counters(gputap_counter_t record, Backend backend, uint64_t sessions) {
  auto* stacks = inject::per_thread<ThreadStacks>();
  const inject::KnownDevice* device = inject::known_device(backend, record.header.agent);
  if (stacks == nullptr || device == nullptr) return;
  record.header.size = sizeof record;
  record.header.device = device->record.index;
  const std::vector<counters::Reading> readings = stacks->readings.take();
  sessions_.for_each(sessions, [&](Session& session) {
    const Filter* filter = session.counting_filter();
    if (filter != nullptr && !readings.empty() && record.header.end_ns >= session.created_ns)
      filter->counters()->deliver(record, *device, readings, *filter->buffer());
  });
}

void Hub::take(const wire::CounterReading& reading, uint8_t /*flags*/, const Texts& /*texts*/) {
  if (auto* stacks = inject::per_thread<ThreadStacks>()) stacks->readings.add(reading);
}

void Hub::take(const wire::SampleEnd& sample, uint8_t flags, const Texts& /*texts*/) {
  const auto from_ticks = clock_.converter();
  const auto to_ns = [&](Time time) {
    return (flags & wire::MessageHeader::kSystemTimes) != 0 ? time.value : from_ticks(time);
  };
  offer_counters({{.kind = GPUTAP_KIND_SAMPLE,
                   .backend = public_backend(sample.backend),
                   .agent = sample.agent,
                   .begin_ns = to_ns(sample.begin),
                   .end_ns = to_ns(sample.end),
                   .external_id = GPUTAP_ABSENT64}},
                 sample.backend, sessions_.started());
}

OpenRange Hub::open_range(Time begin, StringId name, StringId domain, const Texts& texts) const {
  return {origin_here(0), begin, copy_of(texts.text(name)), copy_of(texts.text(domain))};
}

void Hub::offer_range(const OpenRange& range, Time end) {
  const auto to_ns = clock_.converter();
  gputap_range_t record{{.size = sizeof(gputap_range_t),
                         .kind = GPUTAP_KIND_RANGE,
                         .agent = GPUTAP_ABSENT32,
                         .begin_ns = to_ns(range.begin),
                         .end_ns = to_ns(end)},
                        text_of(range.name),
                        text_of(range.domain)};
  offer(record.header, Backend::kNone, range.origin);
}

void Hub::take(const wire::RangePush& push, uint8_t /*flags*/, const Texts& texts) {
  auto* stacks = sessions_.started() != 0 ? inject::per_thread<ThreadStacks>() : nullptr;
  if (stacks == nullptr || stacks->ranges.size() >= kMaxOpenRanges) return;
  OpenRange& range = stacks->ranges.emplace_back(open_range(push.time, push.name, push.domain, texts));
  range.stack = push.stack;
  range.depth = push.depth;
}

void Hub::take(const wire::RangePop& pop, uint8_t /*flags*/, const Texts& /*texts*/) {
  auto* stacks = inject::per_thread<ThreadStacks>();
  if (stacks == nullptr) return;
  std::vector<OpenRange>& ranges = stacks->ranges;
  const auto top = std::find_if(ranges.rbegin(), ranges.rend(),
                                [&](const OpenRange& range) { return range.stack == pop.stack; });
  if (top == ranges.rend() || top->depth != pop.depth) return;
  offer_range(*top, pop.time);
  ranges.erase(std::next(top).base());
}

void Hub::take(const wire::RangeStart& start, uint8_t /*flags*/, const Texts& texts) {
  if (sessions_.started() == 0) return;
  const std::lock_guard lock(mutex_);
  if (started_ranges_.size() < kMaxOpenRanges)
    started_ranges_[start.id] = open_range(start.time, start.name, start.domain, texts);
}

void Hub::take(const wire::RangeStop& stop, uint8_t /*flags*/, const Texts& /*texts*/) {
  std::unique_lock lock(mutex_);
  const auto started = started_ranges_.extract(stop.id);
  lock.unlock();
  if (started) offer_range(started.mapped(), stop.time);
}

void Hub::take(const Range& mark, uint8_t /*flags*/, const Texts& texts) {
  if (sessions_.started() != 0) offer_range(open_range(mark.begin, mark.name, mark.domain, texts), mark.end);
}

void Hub::take(const wire::DeviceClock& sample, uint8_t /*flags*/, const Texts& /*texts*/) {
  const auto to_ns = clock_.converter();
  wire::DeviceClock converted = sample;
  for (Time* time : {&converted.call_begin, &converted.call_end, &converted.seen_finished})
    time->value = to_ns(*time);
  const std::lock_guard lock(mutex_);
  device_clocks_.observe(converted);
}

void Hub::take(const Loss& loss, uint8_t /*flags*/, const Texts& /*texts*/) {
  sessions_.for_each(sessions_.started(), [&](Session& session) { session.count_dropped(loss.count); });
}

void Hub::receive_thread_trace(const Dispatch& dispatch, const char* symbol, uint32_t shader_engine,
                               std::string_view bytes, bool is_full) noexcept {
  inject::guarded([&] {
    gputap_thread_trace_t record{{.size = sizeof record,
                                  .kind = GPUTAP_KIND_THREAD_TRACE,
                                  .backend = public_backend(dispatch.backend),
                                  .agent = dispatch.agent,
                                  .begin_ns = dispatch.begin.value,
                                  .end_ns = dispatch.end.value,
                                  .correlation = dispatch.correlation},
                                 lasting_kernel_name(symbol),
                                 bytes.data(),
                                 bytes.size(),
                                 dispatch.id,
                                 dispatch.queue,
                                 shader_engine,
                                 is_full ? 1U : 0U};
    offer(record.header, dispatch.backend, origin_of(dispatch.backend, dispatch.correlation));
  });
}

void Hub::receive(wire::MessageHeader header, const void* message, const Texts& texts) noexcept {
  inject::guarded([&] {
    inject::SinkMessages::any([&]<class Message>(std::type_identity<Message> /*type*/) {
      if (header.kind != wire::kKindOf<Message>) return false;
      take(*static_cast<const Message*>(message), header.flags, texts);
      return true;
    });
  });
}

}  // namespace gputap::api
