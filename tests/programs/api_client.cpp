// A client of the C API, which a script reaches through `call:`. It prints what it is given as lines of JSON.

#include <gputap/gputap.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::json;

struct Client {
  size_t number = 0;
  gputap_session_t session = nullptr;
  gputap_buffer_t buffer = nullptr;
};

std::deque<Client>& clients = *new std::deque<Client>;

void check(gputap_status_t status) {
  if (status == GPUTAP_SUCCESS) return;
  dprintf(2, "%s: %s\n", gputap_status_message(status), gputap_last_error());
  _exit(99);
}

void print(const Json& json) { dprintf(1, "%s\n", json.dump().c_str()); }

Json text(const char* value) { return value != nullptr ? Json(value) : Json(); }

template <class Record>
const Record& as(const gputap_record_t& record) {
  return reinterpret_cast<const Record&>(record);
}

Json details(const gputap_record_t& record) {
  switch (record.kind) {
    case GPUTAP_KIND_DISPATCH: {
      const auto& dispatch = as<gputap_dispatch_t>(record);
      return {{"name", text(dispatch.name)},
              {"symbol", text(dispatch.symbol)},
              {"id", dispatch.id},
              {"grid", dispatch.grid},
              {"lds", dispatch.lds_bytes}};
    }
    case GPUTAP_KIND_COPY:
    case GPUTAP_KIND_FILL:
      return {{"bytes", as<gputap_transfer_t>(record).bytes},
              {"direction", as<gputap_transfer_t>(record).direction}};
    case GPUTAP_KIND_ALLOCATION:
      return {{"bytes", as<gputap_allocation_t>(record).bytes},
              {"is_free", as<gputap_allocation_t>(record).is_free}};
    case GPUTAP_KIND_CODE_OBJECT:
      return {{"name", text(as<gputap_code_object_t>(record).uri)}};
    case GPUTAP_KIND_CALL:
      return {{"name", text(as<gputap_call_t>(record).name)}, {"result", as<gputap_call_t>(record).result}};
    case GPUTAP_KIND_COUNTER:
    case GPUTAP_KIND_SAMPLE: {
      const auto& counter = as<gputap_counter_t>(record);
      return {{"name", counter.name},
              {"unit", counter.unit},
              {"kernel", text(counter.kernel)},
              {"id", counter.dispatch},
              {"value", counter.value}};
    }
    case GPUTAP_KIND_THREAD_TRACE: {
      const auto& trace = as<gputap_thread_trace_t>(record);
      const auto* data = static_cast<const uint8_t*>(trace.data);
      return {{"kernel", trace.kernel},
              {"id", trace.dispatch},
              {"engine", trace.shader_engine},
              {"data", std::vector(data, data + trace.bytes)}};
    }
    default:
      return Json::object();
  }
}

Json describe(const gputap_record_t& record, void* client) {
  Json json = details(record);
  json.update({{"session", static_cast<Client*>(client)->number},
               {"kind", record.kind},
               {"device", record.device},
               {"thread", record.thread},
               {"begin", record.begin_ns},
               {"end", record.end_ns},
               {"correlation", record.correlation},
               {"external", record.external_id}});
  return json;
}

void on_records(const gputap_record_t* begin, const gputap_record_t* end, void* client) {
  for (const gputap_record_t* record = begin; record != end; record = gputap_next_record(record))
    print(describe(*record, client));
}

void on_phase(uint32_t phase, const gputap_call_t* call, void* client) {
  Json json = describe(call->header, client);
  json["phase"] = phase;
  print(json);
}

Client& client(const char* number) { return clients.at(std::stoul(number)); }

}  // namespace

extern "C" {

void initialize(const char* /*argument*/) { check(gputap_initialize(GPUTAP_BACKEND_ALL)); }

void finalize(const char* /*argument*/) { check(gputap_finalize()); }

// Creates a session with one filter, given as JSON, and starts it.
void session(const char* filter_text) {
  const Json given = Json::parse(filter_text);
  Client& made = clients.emplace_back(Client{clients.size()});
  const gputap_buffer_options_t options{.size = sizeof options, .callback = on_records, .user = &made};
  check(gputap_buffer_create(&options, &made.buffer));
  const auto pattern = [&](const char* key) {
    return given.contains(key) ? given[key].get_ref<const std::string&>().c_str() : nullptr;
  };
  const auto devices = given.value("devices", std::vector<uint32_t>());
  const bool is_live = given.value("live", false);
  const gputap_filter_t filter{.size = sizeof filter,
                               .kinds = given["kinds"],
                               .buffer = is_live ? nullptr : made.buffer,
                               .call_callback = is_live ? on_phase : nullptr,
                               .user = &made,
                               .functions = pattern("functions"),
                               .apis = given.value("apis", 0U),
                               .device_count = static_cast<uint32_t>(devices.size()),
                               .devices = devices.data(),
                               .kernels = pattern("kernels"),
                               .first_dispatch = given.value("first", 0U),
                               .last_dispatch = given.value("last", 0U),
                               .counters = pattern("counters"),
                               .sample_interval_ns = given.value("interval", 0U),
                               .trace_buffer_bytes = given.value("buffer", 0U),
                               .shader_engine_mask = given.value("engines", 0U),
                               .target_compute_unit = given.value("unit", 0U)};
  check(gputap_session_create(&made.session));
  check(gputap_session_add_filter(made.session, &filter));
  check(gputap_session_start(made.session));
}

void start_session(const char* number) { check(gputap_session_start(client(number).session)); }

void stop_session(const char* number) { check(gputap_session_stop(client(number).session)); }

void flush_session(const char* number) { check(gputap_buffer_flush(client(number).buffer)); }

void push_external(const char* id) { check(gputap_push_external_id(std::stoul(id))); }

void pop_external(const char* /*argument*/) { check(gputap_pop_external_id(nullptr)); }

void describe_all(const char* /*argument*/) {
  gputap_agent_t agent{.size = sizeof agent};
  for (size_t position = 0; gputap_get_agent(position, &agent) == GPUTAP_SUCCESS; ++position) {
    check(gputap_find_agent(agent.backend, agent.id, &agent));
    print({{"agent", text(agent.name)},
           {"backend", agent.backend},
           {"device", agent.device},
           {"compute_units", agent.compute_units}});
  }
  for (size_t position = 0; gputap_notice(position) != nullptr; ++position)
    print({{"notice", gputap_notice(position)}});
}
}
