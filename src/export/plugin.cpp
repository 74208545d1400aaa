#include "export/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "tables/flat_row.h"

namespace gputap::formats {

// A bare name means a file here, as on every other option, and not one in the loader's path.
Plugin::Plugin(std::string path)
    : path_(std::move(path)),
      library_(dlopen(std::filesystem::absolute(path_).c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr)
    throw std::runtime_error(fmt::format("cannot load the plugin {}: {}", path_, dlerror()));
  const uint32_t version = find<decltype(gputap_plugin_version)>("gputap_plugin_version")();
  if (version == 0 || version > GPUTAP_PLUGIN_VERSION) {
    throw std::runtime_error(
        fmt::format("the plugin {} is for version {} of the interface, and this gputap has {}", path_,
                    version, GPUTAP_PLUGIN_VERSION));
  }
  initialize_ = find<decltype(gputap_plugin_initialize)>("gputap_plugin_initialize");
  write_record_ = find<decltype(gputap_plugin_write_record)>("gputap_plugin_write_record");
  finalize_ = find<decltype(gputap_plugin_finalize)>("gputap_plugin_finalize");
}

template <class Function>
Function* Plugin::find(const char* name) const {
  void* function = dlsym(library_, name);
  if (function == nullptr)
    throw std::runtime_error(fmt::format("{} is no plugin of gputap's: it does not define {}", path_, name));
  return reinterpret_cast<Function*>(function);
}

void Plugin::check(const char* failure) const {
  if (failure != nullptr) throw std::runtime_error(fmt::format("the plugin {} failed: {}", path_, failure));
}

void Plugin::run(EventStream& events, const std::string& argument) const {
  std::vector<std::vector<gputap_column_t>> columns;
  std::vector<gputap_table_t> tables;
  for (const FlatTable& table : flat_tables()) {
    std::vector<gputap_column_t>& described = columns.emplace_back();
    for (const FlatColumn& column : table.columns) described.push_back({column.name.c_str(), column.type});
    tables.push_back({table.name.c_str(), described.size(), described.data()});
  }
  const gputap_plugin_setup_t setup{sizeof setup, argument.c_str(), tables.size(), tables.data()};
  void* state = nullptr;
  check(initialize_(&setup, &state));
  try {
    std::vector<Value> values;
    events.for_each_row([&](const FlatRow& row) {
      values.clear();
      for (const FlatColumn& column : row.table.columns) values.push_back(row.value(column, events.texts()));
      check(write_record_(state, &tables[row.table.index], values.data()));
    });
  } catch (...) {
    finalize_(state, 0);
    throw;
  }
  check(finalize_(state, 1));
}

}  // namespace gputap::formats
