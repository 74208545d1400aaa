// The code objects that are loaded, and captures of them. Any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gputap/compat/rocprofiler/v2/rocprofiler.h"
#include "schema/agent_api.h"

namespace gputap::rocprofiler_v2 {

void check_capture_mode(uint32_t mode);

class CodeObjects {
 public:
  void note(const LoadedCode& code);
  // The runtime is shutting down.
  void unload_all();

  // All but the first throw for an id that is no capture's.
  rocprofiler_record_id_t create(rocprofiler_codeobj_capture_mode_t mode, uint64_t userdata);
  void start(rocprofiler_record_id_t id);
  void stop(rocprofiler_record_id_t id);
  rocprofiler_codeobj_symbols_t get(rocprofiler_record_id_t id);
  void free(rocprofiler_record_id_t id);

 private:
  struct Object {
    bool is_file() const { return uri.starts_with("file://"); }

    std::string uri;
    rocprofiler_intercepted_codeobj_t symbol;
    uint64_t elf_bytes;
    // That of a file is read when a capture first wants it.
    std::string elf;
  };

  struct Capture {
    void add(const std::shared_ptr<Object>& object);

    rocprofiler_codeobj_capture_mode_t mode;
    uint64_t userdata;
    bool is_started = false;
    // In the order of loading.
    std::map<uint32_t, std::shared_ptr<Object>> objects;
    std::vector<rocprofiler_intercepted_codeobj_t> symbols;
  };

  Capture& capture_of(rocprofiler_record_id_t id);

  std::mutex mutex_;
  // By address.
  std::map<uint64_t, std::shared_ptr<Object>> loaded_;
  std::map<uint64_t, Capture> captures_;
  uint32_t last_marker_ = 0;
};

CodeObjects& code_objects();

}  // namespace gputap::rocprofiler_v2
