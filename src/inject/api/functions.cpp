// The functions of gputap.h. libgputap passes each call on to the table at the end.

#include <atomic>
#include <map>
#include <mutex>

#include "counters/claims.h"
#include "inject/api/error.h"
#include "inject/api/hub.h"
#include "inject/api/public_records.h"
#include "inject/api/runtimes.h"
#include "inject/core/collector.h"
#include "inject/core/window.h"

namespace gputap::api {
namespace {

constexpr size_t kMaxFilters = 256;
constexpr size_t kMaxExternalIds = size_t{1} << 20;

GPUTAP_THREAD_LOCAL const char* last_detail = "";
// Handles are numbers that are never used twice, so that a stale one is refused, also after a fork.
std::atomic<uintptr_t> last_handle{0};

struct State {
  // Held throughout initialize and finalize, which wait for callbacks. A tool that the runtime loads
  // meanwhile may initialize too.
  std::recursive_mutex lifecycle;
  // Guards the rest. Never held while waiting for a callback, since callbacks may call the API.
  std::mutex mutex;
  uint32_t users = 0;
  std::map<gputap_buffer_t, std::shared_ptr<Buffer>> buffers;
  std::map<gputap_session_t, size_t> slots;
  // The one that has the hardware's counters.
  std::atomic<gputap_session_t> counting_session{nullptr};
  std::unique_ptr<counters::CounterClaim> claim;
  Hub hub;
};

State& state() { return inject::per_process<State>(); }

std::unique_lock<std::mutex> lock_initialized() {
  std::unique_lock lock(state().mutex);
  require(state().users != 0, "call gputap_initialize first, in this process", GPUTAP_ERROR_NOT_INITIALIZED);
  return lock;
}

void refuse_in_callback() {
  require(!is_in_callback, "this function waits for callbacks, so they cannot call it",
          GPUTAP_ERROR_IN_CALLBACK);
}

template <class Handle>
Handle new_handle() {
  return reinterpret_cast<Handle>(++last_handle);  // NOLINT(performance-no-int-to-ptr): never dereferenced
}

template <class Handle, class Value>
Value& object_of(std::map<Handle, Value>& objects, Handle handle) {
  const auto found = objects.find(handle);
  require(found != objects.end(), "the handle was never created, or has been destroyed",
          GPUTAP_ERROR_INVALID_HANDLE);
  return found->second;
}

void publish_demand() {
  inject::hold_window(inject::Holder::kSessions, state().hub.sessions().started() != 0);
  inject::set_sink_demand(state().hub.sessions().demand());
  have_runtimes_follow_demand();
}

void add_buffer(std::shared_ptr<Buffer> buffer, gputap_buffer_t* handle) {
  require(handle != nullptr, "the place for the handle is null");
  const auto lock = lock_initialized();
  *handle = state().buffers.emplace(new_handle<gputap_buffer_t>(), std::move(buffer)).first->first;
}

void copy_agent(const inject::KnownDevice* known, gputap_agent_t* agent) {
  require(agent != nullptr && agent->size >= sizeof *agent, "set the agent's `size` to its sizeof");
  require(known != nullptr, "there is no such agent", GPUTAP_ERROR_NOT_FOUND);
  *agent = to_public(*known);
}

void get_agent(size_t position, gputap_agent_t* agent) {
  const auto lock = lock_initialized();
  copy_agent(inject::known_device(position), agent);
}

void find_agent(uint32_t backend, uint32_t id, gputap_agent_t* agent) {
  const auto lock = lock_initialized();
  require(std::has_single_bit(backend), "`backend` is not one of GPUTAP_BACKEND_*");
  copy_agent(inject::known_device(static_cast<Backend>(std::bit_width(backend)), id), agent);
}

void buffer_create(const gputap_buffer_options_t* options, gputap_buffer_t* buffer) {
  add_buffer(std::make_shared<Buffer>(read_sized(options)), buffer);
}

void direct_buffer_create(gputap_buffer_callback_t callback, void* user, gputap_buffer_t* buffer) {
  add_buffer(std::make_shared<Buffer>(callback, user), buffer);
}

void buffer_flush(gputap_buffer_t handle) {
  refuse_in_callback();
  auto lock = lock_initialized();
  const std::shared_ptr<Buffer> buffer = object_of(state().buffers, handle);
  lock.unlock();
  if (state().counting_session.load() != nullptr) settle_counters();
  inject::collect_now();
  buffer->flush();
}

void buffer_dropped(gputap_buffer_t handle, uint64_t* count) {
  require(count != nullptr, "`count` is null");
  const auto lock = lock_initialized();
  *count = object_of(state().buffers, handle)->dropped();
}

bool is_used(const Buffer* buffer) {
  for (size_t slot = 0; slot < Sessions::kSlots; ++slot) {
    const Session* session = state().hub.sessions().at(slot);
    if (session != nullptr && std::any_of(session->filters.begin(), session->filters.end(),
                                          [&](const Filter& filter) { return filter.buffer() == buffer; })) {
      return true;
    }
  }
  return false;
}

void buffer_destroy(gputap_buffer_t handle) {
  refuse_in_callback();
  auto lock = lock_initialized();
  const std::shared_ptr<Buffer> buffer = object_of(state().buffers, handle);
  require(!is_used(buffer.get()), "a session's filter uses the buffer; destroy that session first",
          GPUTAP_ERROR_IN_USE);
  state().buffers.erase(handle);
  lock.unlock();
  buffer->flush();
}

void session_create(gputap_session_t* session) {
  require(session != nullptr, "the place for the handle is null");
  const auto lock = lock_initialized();
  *session =
      state().slots.emplace(new_handle<gputap_session_t>(), state().hub.sessions().create()).first->first;
}

void session_add_filter_with(gputap_session_t handle, const gputap_filter_t* given,
                             const FilterExtras* extras) {
  const gputap_filter_t filter = read_sized(given);
  const auto lock = lock_initialized();
  Session& session = *state().hub.sessions().at(object_of(state().slots, handle));
  require(!session.was_started, "the session has been started; make another", GPUTAP_ERROR_IN_USE);
  require(session.filters.size() < kMaxFilters, "the session has 256 filters", GPUTAP_ERROR_OUT_OF_RESOURCES);
  require((filter.kinds & kHardwareKinds) == 0 || session.counting_filter() == nullptr,
          "another of the session's filters has counters or a thread trace", GPUTAP_ERROR_IN_USE);
  session.filters.emplace_back(
      filter, *extras, filter.buffer != nullptr ? object_of(state().buffers, filter.buffer) : nullptr);
}

void session_add_filter(gputap_session_t handle, const gputap_filter_t* given) {
  const FilterExtras none;
  session_add_filter_with(handle, given, &none);
}

void session_start(gputap_session_t handle) {
  auto lock = lock_initialized();
  const size_t slot = object_of(state().slots, handle);
  const Session& session = *state().hub.sessions().at(slot);
  require(!session.filters.empty(), "the session has no filter, and would collect nothing");
  const Filter* counting = state().counting_session != handle ? session.counting_filter() : nullptr;
  if (counting != nullptr) {
    refuse_in_callback();
    constexpr const char* kTaken = "another session, or `gputap record`, has the hardware's counters";
    require(state().counting_session == nullptr, kTaken, GPUTAP_ERROR_IN_USE);
    auto claim = std::make_unique<counters::CounterClaim>(counting->counters()->amd_nodes());
    require(inject::start_counting(counting->counters()->make_counting()), kTaken, GPUTAP_ERROR_IN_USE);
    state().claim = std::move(claim);
    state().counting_session = handle;
  }
  state().hub.sessions().start(slot);
  publish_demand();
  lock.unlock();
  if (counting != nullptr) settle_counters();
}

// While the session is still started, so that it gets the last samples.
void end_counting(gputap_session_t handle) {
  if (handle == nullptr || state().counting_session != handle) return;
  refuse_in_callback();
  inject::stop_counting();
  settle_counters();
  const std::lock_guard lock(state().mutex);
  if (state().counting_session.compare_exchange_strong(handle, nullptr)) state().claim = nullptr;
}

void session_stop(gputap_session_t handle) {
  end_counting(handle);
  const auto lock = lock_initialized();
  state().hub.sessions().stop(object_of(state().slots, handle));
  publish_demand();
}

void session_destroy(gputap_session_t handle) {
  refuse_in_callback();
  end_counting(handle);
  Sessions& sessions = state().hub.sessions();
  auto lock = lock_initialized();
  const size_t slot = object_of(state().slots, handle);
  state().slots.erase(handle);
  sessions.stop(slot);
  publish_demand();
  lock.unlock();
  inject::collect_now();
  sessions.hide(slot);
  sessions.wait_for_visitors(slot);
  lock.lock();
  sessions.free(slot);
}

void initialize(uint32_t backends) {
  refuse_in_callback();
  attach_hub();
  const std::lock_guard lifecycle(state().lifecycle);
  start_runtimes(backends);
  const std::lock_guard lock(state().mutex);
  ++state().users;
}

template <class Handle, class Value>
void destroy_all(std::unique_lock<std::mutex>& lock, std::map<Handle, Value>& objects,
                 void (*destroy)(Handle)) {
  while (!objects.empty()) {
    const Handle handle = objects.begin()->first;
    lock.unlock();
    destroy(handle);
    lock.lock();
  }
}

void finalize() {
  refuse_in_callback();
  const std::lock_guard lifecycle(state().lifecycle);
  auto lock = lock_initialized();
  if (state().users == 1) {
    destroy_all(lock, state().slots, session_destroy);
    destroy_all(lock, state().buffers, buffer_destroy);
  }
  if (--state().users != 0) return;
  lock.unlock();
  release_runtimes();
}

std::vector<uint64_t>& external_ids() {
  auto* stacks = inject::per_thread<ThreadStacks>();
  if (stacks == nullptr) throw std::bad_alloc();
  return stacks->external_ids;
}

void push_external_id(uint64_t id) {
  require(external_ids().size() < kMaxExternalIds, "a million ids were pushed and not popped",
          GPUTAP_ERROR_OUT_OF_RESOURCES);
  external_ids().push_back(id);
}

void pop_external_id(uint64_t* id) {
  require(!external_ids().empty(), "this thread has pushed no external id", GPUTAP_ERROR_NOT_FOUND);
  if (id != nullptr) *id = external_ids().back();
  external_ids().pop_back();
}

const char* status_message(gputap_status_t status) {
  constexpr std::array kMessages{"success",
                                 "invalid argument",
                                 "invalid handle",
                                 "not initialized",
                                 "not found",
                                 "in use",
                                 "not allowed in a callback",
                                 "out of resources",
                                 "not supported by this version"};
  const auto index = static_cast<size_t>(status);
  return index < kMessages.size() ? kMessages[index] : "unknown status";
}

template <auto kFunction, class... Parameters>
gputap_status_t with_status(Parameters... arguments) {
  const inject::SystemCallScope scope;
  try {
    kFunction(arguments...);
    return GPUTAP_SUCCESS;
  } catch (const Error& error) {
    last_detail = error.detail;
    return error.status;
  } catch (const counters::UsageError& refusal) {
    last_detail = "it cannot be collected";
    inject::guarded([&] {
      if (auto* kept = inject::per_thread<std::string>()) last_detail = kept->assign(refusal.what()).c_str();
    });
    return GPUTAP_ERROR_INVALID_ARGUMENT;
  } catch (const std::exception&) {
    last_detail = "there is no memory or thread left for it";
    return GPUTAP_ERROR_OUT_OF_RESOURCES;
  }
}

constexpr AgentApi kApi{
    .version =
        [](uint32_t* major, uint32_t* minor) {
          if (major != nullptr) *major = GPUTAP_API_VERSION_MAJOR;
          if (minor != nullptr) *minor = GPUTAP_API_VERSION_MINOR;
        },
    .timestamp = [] { return clock_ns(); },
    .status_message = status_message,
    .last_error = [] { return last_detail; },
    .notice = inject::known_notice,
    .initialize = with_status<initialize>,
    .finalize = with_status<finalize>,
    .get_agent = with_status<get_agent>,
    .find_agent = with_status<find_agent>,
    .buffer_create = with_status<buffer_create>,
    .buffer_flush = with_status<buffer_flush>,
    .buffer_dropped = with_status<buffer_dropped>,
    .buffer_destroy = with_status<buffer_destroy>,
    .session_create = with_status<session_create>,
    .session_add_filter = with_status<session_add_filter>,
    .session_start = with_status<session_start>,
    .session_stop = with_status<session_stop>,
    .session_destroy = with_status<session_destroy>,
    .push_external_id = with_status<push_external_id>,
    .pop_external_id = with_status<pop_external_id>,
    .direct_buffer_create = with_status<direct_buffer_create>,
    .session_add_filter_with = with_status<session_add_filter_with>,
    .hsa = &kHsaHooks,
};

}  // namespace

void attach_hub() {
  // Connects first, since a recorder chooses the clock.
  inject::has_recorder();
  inject::set_record_sink(&state().hub);
}

}  // namespace gputap::api

GPUTAP_EXPORT const gputap::AgentApi gputap_agent_api_v1 = gputap::api::kApi;
