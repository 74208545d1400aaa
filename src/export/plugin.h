#pragma once

#include <string>

#include "export/event_stream.h"
#include "gputap/plugin.h"

namespace gputap::formats {

// A loaded output plugin. Errors throw, naming its file.
class Plugin {
 public:
  explicit Plugin(std::string path);

  void run(EventStream& events, const std::string& argument) const;

 private:
  template <class Function>
  Function* find(const char* name) const;
  void check(const char* failure) const;

  std::string path_;
  // It is never unloaded, because the plugin may have left threads or exit handlers.
  void* library_;
  decltype(gputap_plugin_initialize)* initialize_;
  decltype(gputap_plugin_write_record)* write_record_;
  decltype(gputap_plugin_finalize)* finalize_;
};

}  // namespace gputap::formats
