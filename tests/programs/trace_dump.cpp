// trace_dump TRACE: prints every record as a line of JSON, for the tests to check field by field.

#include <cstdio>
#include <nlohmann/json.hpp>

#include "store/block_reader.h"

namespace gputap {
namespace {

template <class Field>
nlohmann::json to_json(const Field& field, const store::TraceFile& file) {
  if constexpr (!std::is_class_v<Field>) {
    return field;
  } else if (!field) {
    return nullptr;
  } else if constexpr (std::is_same_v<Field, Time>) {
    return field.value;
  } else if constexpr (std::is_same_v<Field, StringId>) {
    return file.text(field);
  } else {
    return *field;
  }
}

void dump(store::TraceFile file) {
  const auto print = [&]<class Record>(Record record) {
    nlohmann::json json{{"table", Record::kTable}};
    auto column = table_of<Record>().columns.begin();
    for_each_field(record,
                   [&](const auto& field) { json[std::string(column++->name)] = to_json(field, file); });
    std::puts(json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).c_str());
  };
  store::BlockReader reader;
  reader.read_all(file, store::BlockKind::kMetadata, print);
  reader.read_all(file, store::BlockKind::kEvents, print);
}

}  // namespace
}  // namespace gputap

// NOLINTNEXTLINE(bugprone-exception-escape): the abort fails the test, with the message
int main(int /*argc*/, char** argv) { gputap::dump(gputap::store::TraceFile(argv[1])); }
