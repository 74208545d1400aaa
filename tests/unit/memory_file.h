#pragma once

#include <sys/mman.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"
#include "store/block_reader.h"

namespace gputap::test {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {}) {
    if (!bytes.empty() && write(file_.get(), bytes.data(), bytes.size()) < 0) throw_errno("write");
  }

  UniqueFd open() const { return UniqueFd(dup(file_.get())); }
  store::TraceFile open_trace() const { return {open(), "memory"}; }

  std::string bytes() const {
    std::string all(static_cast<size_t>(lseek(file_.get(), 0, SEEK_END)), '\0');
    if (pread(file_.get(), all.data(), all.size(), 0) < 0) throw_errno("read");
    return all;
  }

 private:
  UniqueFd file_{memfd_create("test", MFD_CLOEXEC)};
};

template <class Record>
std::vector<Record> read_all(store::TraceFile& file) {
  std::vector<Record> records;
  store::BlockReader().read_all(
      file, Events::kContains<Record> ? store::BlockKind::kEvents : store::BlockKind::kMetadata,
      [&](const Record& record) { records.push_back(record); });
  return records;
}

}  // namespace gputap::test
