#include "compat/rocprofiler_v2/code_objects.h"

#include <charconv>
#include <cstdlib>
#include <fstream>

#include "base/per_process.h"
#include "base/system.h"
#include "compat/rocprofiler_v2/failure.h"
#include "compat/rocprofiler_v2/ids.h"

namespace gputap::rocprofiler_v2 {
namespace {

// From file://PATH#offset=N&size=N, whose path has %XX for unusual bytes. Empty where it cannot be read.
std::string read_from_uri(const std::string& uri, uint64_t bytes) {
  constexpr std::string_view kOffset = "#offset=";
  const size_t end = std::min(uri.find(kOffset), uri.size());
  std::string path;
  for (size_t at = std::string_view("file://").size(); at < end; ++at) {
    auto byte = static_cast<unsigned char>(uri[at]);
    if (byte == '%' && at + 2 < end) {
      std::from_chars(&uri[at + 1], &uri[at + 3], byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  std::ifstream file(path, std::ios::binary);
  if (end < uri.size()) file.seekg(std::strtoll(&uri[end + kOffset.size()], nullptr, 0));
  std::string elf(bytes, '\0');
  if (file.read(elf.data(), static_cast<std::streamsize>(bytes))) return elf;
  complain(path.c_str(), "its code object cannot be read");
  return {};
}

}  // namespace

CodeObjects& code_objects() { return per_process<CodeObjects>(); }

void check_capture_mode(uint32_t mode) {
  require(mode <= ROCPROFILER_CAPTURE_COPY_FILE_AND_MEMORY, "there is no such mode of capture");
}

void CodeObjects::Capture::add(const std::shared_ptr<Object>& object) {
  if (mode == ROCPROFILER_CAPTURE_COPY_FILE_AND_MEMORY && object->is_file() && object->elf.empty())
    object->elf = read_from_uri(object->uri, object->elf_bytes);
  objects.emplace(object->symbol.att_marker_id, object);
}

void CodeObjects::note(const LoadedCode& code) {
  const std::lock_guard lock(mutex_);
  if (const auto earlier = loaded_.extract(code.address)) earlier.mapped()->symbol.clock_end = {clock_ns()};
  if (code.is_unload) return;
  const auto object = std::make_shared<Object>(Object{code.uri,
                                                      {.base_address = code.address,
                                                       .mem_size = code.bytes,
                                                       .clock_start{clock_ns()},
                                                       .att_marker_id = ++last_marker_},
                                                      code.file_bytes});
  object->symbol.filepath = object->uri.c_str();
  // The application may free its own copy before a capture starts.
  if (!object->is_file() && code.file != nullptr) object->elf.assign(code.file, code.file_bytes);
  loaded_[code.address] = object;
  for (auto& [id, capture] : captures_) {
    if (capture.is_started) capture.add(object);
  }
}

void CodeObjects::unload_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& [address, object] : loaded_) object->symbol.clock_end = {clock_ns()};
  loaded_.clear();
}

CodeObjects::Capture& CodeObjects::capture_of(rocprofiler_record_id_t id) {
  return entry_of(captures_, id.handle, ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS);
}

rocprofiler_record_id_t CodeObjects::create(rocprofiler_codeobj_capture_mode_t mode, uint64_t userdata) {
  check_capture_mode(mode);
  const std::lock_guard lock(mutex_);
  return {captures_.emplace(ids().new_record(), Capture{mode, userdata}).first->first};
}

void CodeObjects::start(rocprofiler_record_id_t id) {
  const std::lock_guard lock(mutex_);
  Capture& capture = capture_of(id);
  capture.is_started = true;
  for (const auto& [address, object] : loaded_) capture.add(object);
}

void CodeObjects::stop(rocprofiler_record_id_t id) {
  const std::lock_guard lock(mutex_);
  capture_of(id).is_started = false;
}

rocprofiler_codeobj_symbols_t CodeObjects::get(rocprofiler_record_id_t id) {
  const std::lock_guard lock(mutex_);
  Capture& capture = capture_of(id);
  capture.symbols.clear();
  for (const auto& [marker, object] : capture.objects) {
    rocprofiler_intercepted_codeobj_t& symbol = capture.symbols.emplace_back(object->symbol);
    const auto least_mode =
        object->is_file() ? ROCPROFILER_CAPTURE_COPY_FILE_AND_MEMORY : ROCPROFILER_CAPTURE_COPY_MEMORY;
    if (capture.mode < least_mode || object->elf.empty()) continue;
    symbol.data = object->elf.data();
    symbol.data_size = object->elf.size();
  }
  return {capture.symbols.data(), capture.symbols.size(), capture.userdata};
}

void CodeObjects::free(rocprofiler_record_id_t id) {
  const std::lock_guard lock(mutex_);
  capture_of(id);
  captures_.erase(id.handle);
}

}  // namespace gputap::rocprofiler_v2
