// What python/gputap/_library.py calls through ctypes. It is no interface for other programs. A function that
// fails gives null, and leaves its reason for `gputap_arrow_error`.

#include <exception>

#include "analysis/gap_warnings.h"
#include "arrow/rows.h"
#include "arrow/stream.h"

namespace gputap::arrow {
namespace {

using SharedRun = std::shared_ptr<OpenedRun>;

thread_local std::string last_error;

auto or_null(const auto& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    last_error = error.what();
    return nullptr;
  }
}

std::vector<std::string> strings_in(const char* const* list) {
  std::vector<std::string> strings;
  for (; *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

const char* item_of(const std::vector<std::string>& list, size_t index) {
  return index < list.size() ? list[index].c_str() : nullptr;
}

// PyCapsule_GetPointer, which the module hands over so that this library needs no Python.
void* (*capsule_pointer)(void* capsule, const char* name) = nullptr;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* gputap_arrow_error() { return last_error.c_str(); }

// A `run` of -1 leaves the choice open.
SharedRun* gputap_arrow_open(const char* const* paths, int64_t run, const char* step_range) {
  return or_null([&] {
    const formats::RunChoice choice = run >= 0 ? formats::RunChoice(static_cast<size_t>(run)) : std::nullopt;
    auto opened = std::make_shared<OpenedRun>(strings_in(paths), choice, step_range);
    if (!opened->inputs.mixture.empty()) opened->notes.push_back(opened->inputs.mixture);
    for (std::string& gap : analysis::gap_warnings(opened->inputs.files))
      opened->notes.push_back(std::move(gap));
    return new SharedRun(std::move(opened));
  });
}

void gputap_arrow_close(SharedRun* run) { delete run; }

// These three give null past the last.
const char* gputap_arrow_note(const SharedRun* run, size_t index) { return item_of((*run)->notes, index); }

const char* gputap_arrow_path(const SharedRun* run, size_t index) {
  return index < (*run)->inputs.paths.size() ? (*run)->inputs.paths[index].c_str() : nullptr;
}

const char* gputap_arrow_table_name(const SharedRun* /*run*/, size_t index) {
  return index < flat_tables().size() ? flat_tables()[index].name.c_str() : nullptr;
}

Rows* gputap_arrow_table(const SharedRun* run, const char* name, const char* const* columns) {
  return or_null([&] { return new Rows(table_rows(*run, name, strings_in(columns))); });
}

Rows* gputap_arrow_query(const SharedRun* run, const char* sql) {
  return or_null([&] { return new Rows(query_rows(**run, sql)); });
}

void gputap_arrow_free_rows(Rows* rows) { delete rows; }

ArrowArrayStream* gputap_arrow_stream(const Rows* rows) {
  return or_null([&] { return new ArrowArrayStream(stream_of((*rows)())); });
}

// Once, before any stream. Gives the capsules' name, which must outlive them.
const char* gputap_arrow_use_capsules(decltype(capsule_pointer) pointer_of) {
  if (pointer_of != nullptr) capsule_pointer = pointer_of;
  return "arrow_array_stream";
}

// A capsule's destructor. One in Python could run after its module is gone.
void gputap_arrow_free_capsule(void* capsule) {
  const std::unique_ptr<ArrowArrayStream> stream(
      static_cast<ArrowArrayStream*>(capsule_pointer(capsule, gputap_arrow_use_capsules(nullptr))));
  if (stream && stream->release != nullptr) stream->release(stream.get());
}
}
#pragma GCC visibility pop

}  // namespace gputap::arrow
