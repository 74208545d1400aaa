#include "import/proto_file.h"

#include <algorithm>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "base/whole_file.h"
#include "import/unreadable.h"

namespace gputap::formats {

ProtoFile::ProtoFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) throw_errno("cannot open it");
  size_ = static_cast<uint64_t>(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0));
}

std::string_view ProtoFile::bytes(Span span) {
  constexpr size_t kWindowBytes = size_t{64} << 10;
  const size_t size = span.end - span.begin;
  if (size > kMaxMessageBytes) throw Unreadable("it is larger than 8 MiB");
  if (span.begin < window_begin_ || span.end > window_begin_ + window_.size())
    window_ = read_at(file_.get(), window_begin_ = span.begin, std::max(size, kWindowBytes));
  return std::string_view(window_).substr(span.begin - window_begin_, size);
}

std::optional<ProtoFile::Field> ProtoFile::next(Span& rest) {
  using protozero::pbf_wire_type;
  if (rest.begin == rest.end) return {};
  const std::string_view head = bytes(
      {rest.begin, std::min<uint64_t>(rest.end, rest.begin + uint64_t{2} * protozero::max_varint_length)});
  const char* at = head.data();
  const char* end = at + head.size();
  try {
    const uint64_t key = protozero::decode_varint(&at, end);
    const auto type = static_cast<pbf_wire_type>(key & 7);
    const bool is_fixed = type == pbf_wire_type::fixed32 || type == pbf_wire_type::fixed64;
    if (key >> 3 == 0 ||
        (!is_fixed && type != pbf_wire_type::varint && type != pbf_wire_type::length_delimited))
      throw protozero::unknown_pbf_wire_type_exception();
    const uint64_t value = !is_fixed                        ? protozero::decode_varint(&at, end)
                           : type == pbf_wire_type::fixed32 ? 4
                                                            : 8;
    const uint64_t begin = rest.begin + static_cast<uint64_t>(at - head.data());
    const uint64_t size = type == pbf_wire_type::varint ? 0 : value;
    is_cut_short_ = is_cut_short_ || size > rest.end - begin;
    rest.begin = begin + std::min(size, rest.end - begin);
    return Field{key >> 3, value, {begin, rest.begin}};
  } catch (const protozero::exception&) {
    is_cut_short_ = true;
    return {};
  }
}

}  // namespace gputap::formats
