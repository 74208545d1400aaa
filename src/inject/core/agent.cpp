#include "inject/core/agent.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <new>
#include <optional>

#include "inject/core/connection.h"
#include "inject/core/counting.h"
#include "inject/core/environment.h"
#include "inject/core/window.h"
#include "schema/job.h"
#include "schema/note.h"
#include "schema/recorded_variables.h"

namespace gputap::inject {
namespace {

enum class Link : uint8_t { kUntried, kRecording, kOff };

// All of this has constant initialisers and no destructors, so it is usable at any moment of the process.
std::atomic<Link> link_state{Link::kUntried};
pthread_mutex_t link_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_key_t thread_key;
bool has_thread_key = false;
// Both are published by `link_state`.
std::optional<ChunkSource> shared_chunks;
pid_t linked_pid = 0;

void end_thread(void* state) {
  detail::thread_state = nullptr;
  const std::unique_ptr<ThreadState> ended(static_cast<ThreadState*>(state));
  ended->chunks.close();
}

void describe_process() {
  if (Writer out; out) {
    out.write(
        Process{.begin = now(), .parent_pid = static_cast<uint32_t>(getppid()), .rank = process_rank()});
  }
  for (const char* name : kRecordedVariables) {
    if (const char* value = std::getenv(name)) guarded([&] { set_property(name, value); });
  }
  guarded([] { follow_order(false); });
}

// Whether this call made the link.
bool link_once() {
  if (link_state.load(std::memory_order_relaxed) != Link::kUntried) return false;
  has_thread_key = has_thread_key || pthread_key_create(&thread_key, end_thread) == 0;
  if (!has_thread_key)
    note_to_recorder(wire::kGapNote, "a process is not recorded: it has used up its thread keys");
  const std::optional<Connection> connection = has_thread_key ? connect_to_recorder() : std::nullopt;
  if (connection) {
    shared_chunks.emplace(*connection->pool, connection->recorder);
    detail::settings = connection->pool->settings;
    linked_pid = getpid();
    set_recorder_level(detail::settings.api);
    guarded(start_counting_for_recorder);
    guarded([&] { attach_window(*connection->pool); });
  }
  link_state.store(connection ? Link::kRecording : Link::kOff, std::memory_order_release);
  return connection.has_value();
}

[[gnu::noinline]] void try_to_link() {
  const SystemCallScope scope;
  pthread_mutex_lock(&link_mutex);
  const bool linked_now = link_once();
  pthread_mutex_unlock(&link_mutex);
  if (linked_now) describe_process();
}

bool is_linked() { return link_state.load(std::memory_order_acquire) == Link::kRecording; }

// The child shares the parent's pool and must not write to it. It connects anew when it first records.
void start_afresh_after_fork() {
  ++fork_generation;
  link_mutex = PTHREAD_MUTEX_INITIALIZER;
  if (is_linked()) {
    // A record that a signal handler interrupted to fork goes on in private memory, not in a hole.
    (void)mmap(&shared_chunks->pool(), sizeof(wire::Pool), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
  }
  if (has_thread_key) pthread_setspecific(thread_key, nullptr);
  // The threads that served the parent's sessions are gone.
  set_record_sink(nullptr);
  set_sink_demand({});
  detach_window();
  detail::is_counting = false;
  detail::thread_state = nullptr;
  link_state.store(Link::kUntried, std::memory_order_relaxed);
}

__attribute__((constructor)) void watch_forks() { pthread_atfork(nullptr, nullptr, start_afresh_after_fork); }

}  // namespace

[[gnu::hot]] bool has_recorder() noexcept {
  if (link_state.load(std::memory_order_acquire) == Link::kUntried) [[unlikely]] {
    try_to_link();
  }
  return is_linked();
}

ThreadState* detail::start_thread() noexcept {
  if (!is_recording() || !has_thread_key) return nullptr;
  if (thread_state == nullptr) {
    const SystemCallScope scope;
    thread_state =
        is_linked() ? new (std::nothrow) ThreadState(*shared_chunks) : new (std::nothrow) ThreadState;
    pthread_setspecific(thread_key, thread_state);
    if (thread_state == nullptr) report_failure("no memory for a thread");
  }
  return thread_state;
}

void count_dropped(uint64_t events) noexcept {
  if (events != 0 && is_linked()) shared_chunks->pool().dropped.fetch_add(events, std::memory_order_relaxed);
}

void report_failure(const char* what) noexcept {
  // Once in each process, and through no memory or lock, since the lack of one may be the cause.
  static std::atomic<uint32_t> reported_in{UINT32_MAX};
  if (reported_in.exchange(fork_generation) == fork_generation) return;
  std::array<char, 256> text{};
  (void)std::snprintf(text.data(), text.size(), "gputap failed inside a process, so work may be missing: %s",
                      what);
  note_to_recorder(wire::kGapNote, text.data());
}

void notice(const std::string& text, NoticeKind kind) {
  remember_notice(text);
  if (Writer out; out) out.write(Notice{.time = now(), .text = out.text(text), .kind = kind});
}

void set_property(const char* key, const std::string& value) {
  if (Writer out; out) out.write(Property{.key = out.text(key), .value = out.text(value)});
}

void report_loss(LossCause cause, uint64_t events) {
  if (events == 0) return;
  if (Writer out; out) out.write(Loss{.time = now(), .cause = cause, .count = events}, 0, events);
}

void prepare_chunks() {
  if (is_linked()) shared_chunks->prepare_ahead();
}

void say_farewell(wire::Farewell farewell) noexcept {
  // The child of vfork runs in its parent's memory, and no fork handler has told it so.
  if (is_linked() && linked_pid == getpid())
    shared_chunks->pool().farewell.store(farewell, std::memory_order_release);
}

}  // namespace gputap::inject
