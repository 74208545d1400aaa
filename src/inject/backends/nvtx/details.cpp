#include "inject/backends/nvtx/details.h"

#include <rapidjson/writer.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "inject/backends/nvtx/schemas.h"

namespace gputap::nvtx {
namespace {

using Bytes = std::span<const std::byte>;

// Half of what a trace keeps of a text, so that the object is never cut off there.
constexpr size_t kMaxObjectBytes = wire::kMaxTextBytes / 2;
constexpr size_t kMaxStringBytes = kMaxObjectBytes / 8;

template <class T>
T load(Bytes bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

class DetailsWriter {
 public:
  explicit DetailsWriter(nvtxDomainHandle_t domain) : domain_(domain) { json_.StartObject(); }

  void add(const nvtxEventAttributes_t& event) {
    if (event.category != 0) key("category").Uint(event.category);
    if (event.colorType == NVTX_COLOR_ARGB) {
      std::array<char, 8> color{};
      std::to_chars(color.begin(), color.end() - 1, (event.color & 0xffffff) | 0x1000000, 16);
      color[0] = '#';
      key("color").String(color.data());
    }
    if (event.payloadType == kExtendedPayload) {
      return add({std::bit_cast<const Payload*>(event.payload.ullValue),
                  static_cast<size_t>(std::max(event.reserved0, 0))});
    }
    // The type that each of NVTX_PAYLOAD_TYPE_* has in the extension.
    constexpr std::array<uint64_t, 7> kTypes{0, 18, 17, 20, 16, 15, 19};
    const auto type = static_cast<size_t>(event.payloadType);
    if (type < kTypes.size()) add(Payload{kTypes[type], sizeof event.payload, &event.payload});
  }

  void add(std::span<const Payload> payloads) {
    if (payloads.data() == nullptr || is_of_xla(domain_)) return;
    for (const Payload& payload : payloads) add(payload);
  }

  Details finish() {
    if (is_cut_) key("cut").Bool(true);
    json_.EndObject();
    return {message_.empty() ? schema_name_ : message_, is_empty_ ? "" : buffer_.GetString()};
  }

 private:
  using Kind = PayloadType::Kind;

  rapidjson::Writer<rapidjson::StringBuffer>& key(const char* name) {
    is_empty_ = false;
    json_.Key(name);
    return json_;
  }

  bool has_room() {
    is_cut_ = is_cut_ || buffer_.GetSize() >= kMaxObjectBytes;
    return buffer_.GetSize() < kMaxObjectBytes;
  }

  void add(const Payload& payload) {
    const PayloadType& type = payload_type(domain_, payload.schema);
    if (payload.data == nullptr || type.kind == Kind::kUnknown || !has_room()) return;
    // A size of -1 leaves it to the schema, or to a string's end.
    const size_t own_size = type.kind == Kind::kCharacter ? kMaxStringBytes + 1 : type.size;
    const Bytes bytes(static_cast<const std::byte*>(payload.data),
                      payload.size == SIZE_MAX ? own_size : payload.size);
    if (type.kind == Kind::kStruct) {
      if (schema_name_.empty()) schema_name_ = type.schema->name;
      return add_members(*type.schema, bytes, true);
    }
    key("payload");
    write(type, bytes);
  }

  // NOLINTBEGIN(misc-no-recursion): a schema can hold only those that were registered before it
  void add_members(const Schema& schema, Bytes bytes, bool is_outermost) {
    for (const PayloadType::Member& member : schema.members) {
      const Bytes own = bytes_of(member, bytes);
      if (own.empty() || !has_room()) continue;
      if (member.is_message && is_outermost) {
        message_ = string_in(*member.type, own);
        continue;
      }
      key(member.name.c_str());
      if (member.length == 0 || member.type->kind == Kind::kCharacter) {
        write(*member.type, own);
        continue;
      }
      json_.StartArray();
      for (size_t at = 0; at < own.size() && has_room(); at += member.type->size)
        write(*member.type, own.subspan(at, member.type->size));
      json_.EndArray();
    }
  }

  void write(const PayloadType& type, Bytes bytes) {
    bytes = type.kind == Kind::kCharacter ? bytes : bytes.first(std::min(bytes.size(), type.size));
    const auto bits = type.kind == Kind::kCharacter ? 0 : load<uint64_t>(bytes);
    if (type.kind == Kind::kStruct) {
      json_.StartObject();
      add_members(*type.schema, bytes, false);
      json_.EndObject();
    } else if (type.kind == Kind::kSigned) {
      const size_t spare = 64 - 8 * type.size;
      json_.Int64(static_cast<int64_t>(bits << spare) >> spare);
    } else if (type.kind == Kind::kReal) {
      const double value = type.size == sizeof(float) ? load<float>(bytes) : load<double>(bytes);
      std::isfinite(value) ? json_.Double(value) : json_.Null();
    } else if (type.kind != Kind::kUnsigned) {
      const std::string_view text = string_in(type, bytes);
      json_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
    } else if (type.schema != nullptr && type.schema->enumerators.contains(bits)) {
      json_.String(type.schema->enumerators.at(bits).c_str());
    } else {
      json_.Uint64(bits);
    }
  }
  // NOLINTEND(misc-no-recursion)

  // Empty where it lies outside the payload, or is a null pointer.
  static Bytes bytes_of(const PayloadType::Member& member, Bytes bytes) {
    const bool is_open_string = member.type->kind == Kind::kCharacter && member.length == 0;
    const size_t size =
        is_open_string ? kMaxStringBytes + 1 : member.type->size * std::max<size_t>(member.length, 1);
    if (is_open_string && !member.is_pointer) return bytes.subspan(std::min(member.offset, bytes.size()));
    const size_t in_place = member.is_pointer ? sizeof(void*) : size;
    if (member.offset > bytes.size() || in_place > bytes.size() - member.offset) return {};
    if (!member.is_pointer) return bytes.subspan(member.offset, size);
    const auto* target = load<const std::byte*>(bytes.subspan(member.offset));
    return target != nullptr ? Bytes(target, size) : Bytes();
  }

  std::string_view string_in(const PayloadType& type, Bytes bytes) {
    const bool is_registered = type.kind == Kind::kRegisteredString;
    if (!is_registered && type.kind != Kind::kCharacter) return "";
    const char* text = is_registered ? load<const char*>(bytes) : reinterpret_cast<const char*>(bytes.data());
    if (text == nullptr) return "";
    const size_t size = strnlen(text, std::min(is_registered ? SIZE_MAX : bytes.size(), kMaxStringBytes + 1));
    is_cut_ = is_cut_ || size > kMaxStringBytes;
    return {text, std::min(size, kMaxStringBytes)};
  }

  nvtxDomainHandle_t domain_;
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> json_{buffer_};
  std::string message_;
  std::string schema_name_;
  bool is_empty_ = true;
  bool is_cut_ = false;
};

Details written(nvtxDomainHandle_t domain, const auto& source) {
  Details details;
  inject::guarded([&] {
    DetailsWriter writer(domain);
    writer.add(source);
    details = writer.finish();
  });
  return details;
}

}  // namespace

Details details_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t& event) noexcept {
  return written(domain, event);
}

Details details_of(nvtxDomainHandle_t domain, std::span<const Payload> payloads) noexcept {
  return written(domain, payloads);
}

}  // namespace gputap::nvtx
