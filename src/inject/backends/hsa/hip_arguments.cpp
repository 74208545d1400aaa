#include "inject/backends/hsa/hip_arguments.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace gputap::hsa {

// Each argument takes a word of 8 bytes, and has a letter:
//
//   t f   where to, and from where      T F   the same, on a device
//   A B   arrays to and from, each followed by room for a copy before HIP 6
//   n     a factor of the size          k     hipMemcpyKind          .  something else
//
// These stand for a pointer to a structure, and the room for a copy that follows it:
//
//   2  hip_Memcpy2D     3  hipMemcpy3DParms     p  hipMemcpy3DPeerParms     d  HIP_MEMCPY3D
//
// and b for the lists of a batch. A stream comes last.
struct TransferFunction {
  std::string_view name;
  std::string_view words;
  uint64_t unit = 1;
  bool has_stream = false;
};

namespace {

constexpr auto kPlainFunctions = std::to_array<TransferFunction>({
    {"hipDrvMemcpy2DUnaligned", "2"},
    {"hipDrvMemcpy3D", "d"},
    {"hipMemcpy", "tfnk"},
    {"hipMemcpy2D", "t.f.nnk"},
    {"hipMemcpy2DArrayToArray", "T..F..nn."},
    {"hipMemcpy2DFromArray", "t.F..nnk"},
    {"hipMemcpy2DToArray", "A..f.nnk"},
    {"hipMemcpy3D", "3"},
    {"hipMemcpy3DPeer", "p"},
    {"hipMemcpyAtoA", "T.F.n"},
    {"hipMemcpyAtoD", "TF.n"},
    {"hipMemcpyAtoH", "tB.n"},
    {"hipMemcpyBatch", "b"},
    {"hipMemcpyDtoA", "T.Fn"},
    {"hipMemcpyDtoD", "TFn"},
    {"hipMemcpyDtoH", "tFn"},
    {"hipMemcpyFromArray", "tF..nk"},
    {"hipMemcpyFromSymbol", "tFn.k"},
    {"hipMemcpyHtoA", "A.fn"},
    {"hipMemcpyHtoD", "Tfn"},
    {"hipMemcpyParam2D", "2"},
    {"hipMemcpyPeer", "T.F.n"},
    {"hipMemcpyToArray", "A..fnk"},
    {"hipMemcpyToSymbol", "Tfn.k"},
    {"hipMemset", "T.n"},
    {"hipMemset2D", "T..nn"},
    {"hipMemset3D", "T....nnn"},
    {"hipMemsetD8", "T.n"},
    {"hipMemsetD16", "T.n", 2},
    {"hipMemsetD32", "T.n", 4},
    {"hipMemsetD2D8", "T..nn"},
    {"hipMemsetD2D16", "T..nn"},
    {"hipMemsetD2D32", "T..nn"},
});

constexpr auto kStreamFunctions = [] {
  auto functions = kPlainFunctions;
  for (TransferFunction& function : functions) function.has_stream = true;
  return functions;
}();

// One side of a hip_Memcpy2D or a HIP_MEMCPY3D.
struct TypedSide {
  uint32_t memory_type;
  const void* host;
  const void* device;
  const void* array;
};

struct Memcpy2D {
  struct Side {
    std::array<uint64_t, 2> position;
    TypedSide memory;
    uint64_t pitch;
  };
  Side from, to;
  std::array<uint64_t, 2> extent;
};

// Its numbers have 32 bits before HIP 6.
template <class Number>
struct DriverMemcpy3D {
  struct Side {
    std::array<Number, 4> position;
    TypedSide memory;
    std::array<Number, 2> pitches;
  };
  Side from, to;
  std::array<Number, 3> extent;
};

// The start of a hipArray.
struct ArrayHead {
  void* data;
  std::array<uint32_t, 4> channel_bits;
};

struct PitchedSide {
  const ArrayHead* array;
  std::array<uint64_t, 3> position;
  const void* address;
  std::array<uint64_t, 3> pitches;
};

struct Memcpy3D {
  PitchedSide from, to;
  std::array<uint64_t, 3> extent;
  uint32_t kind;
};

struct PeerMemcpy3D {
  PitchedSide from;
  int from_device;
  PitchedSide to;
  int to_device;
  std::array<uint64_t, 3> extent;
};

struct BatchLists {
  // Each is followed by room for its first element.
  template <class Element>
  struct List {
    const Element* elements;
    Element first;
  };
  List<const void*> to, from;
  List<uint64_t> bytes;
  uint64_t count;
  std::array<uint64_t, 9> attributes;
};

class TransferReader {
 public:
  TransferReader(const TransferFunction& function, const void* arguments, bool is_hip5)
      : function_(function), next_(static_cast<const std::byte*>(arguments)), is_hip5_(is_hip5) {}

  TransferArguments read() {
    request_ = {.bytes = function_.unit, .is_fill = function_.name.starts_with("hipMemset")};
    for (const char letter : function_.words) read_word(letter);
    result_.requests.push_back(request_);
    std::erase_if(result_.requests, [](const TransferRequest& request) { return request.bytes == 0; });
    if (function_.has_stream) result_.stream = take<void*>();
    return std::move(result_);
  }

 private:
  static constexpr size_t kWord = 8;
  static constexpr size_t kArrayBytes5 = 64;

  template <class Value>
  Value take() {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): many are pointers
    constexpr size_t kSize = sizeof(Value);
    std::memcpy(&value, next_, kSize);
    next_ += (kSize + kWord - 1) / kWord * kWord;
    return value;
  }

  // All zero for a null pointer, which HIP is about to refuse.
  template <class Structure>
  Structure take_structure() {
    const auto* given = take<const Structure*>();
    take<Structure>();
    return given != nullptr ? *given : Structure{};
  }

  void read_word(char letter) {
    switch (letter) {
      case 't':
      case 'T':
      case 'A':
        return read_side(request_.to, letter != 't', letter == 'A');
      case 'f':
      case 'F':
      case 'B':
        return read_side(request_.from, letter != 'f', letter == 'B');
      case 'n':
        return multiply(std::array{take<uint64_t>()});
      case 'k':
        return apply_kind(take<uint32_t>());
      case '2':
        return read_typed(take_structure<Memcpy2D>());
      case 'd':
        return is_hip5_ ? read_typed(take_structure<DriverMemcpy3D<uint32_t>>())
                        : read_typed(take_structure<DriverMemcpy3D<uint64_t>>());
      case '3':
        return apply_kind(read_pitched(take_structure<Memcpy3D>(), false).kind);
      case 'p':
        return void(read_pitched(take_structure<PeerMemcpy3D>(), true));
      case 'b':
        return read_batch(take<BatchLists>());
      default:
        next_ += kWord;
    }
  }

  void read_side(TransferRequest::Side& side, bool is_on_device, bool is_array) {
    side = {take<const void*>(), is_on_device};
    if (is_array && is_hip5_) next_ += kArrayBytes5;
  }

  void multiply(const auto& factors) {
    for (const uint64_t factor : factors) request_.bytes *= factor;
  }

  void apply_kind(uint32_t kind) {
    constexpr uint32_t kToDevice = 1;
    constexpr uint32_t kToHost = 2;
    const bool is_within_device = kind == 3 || kind == 1024;
    request_.to.is_on_device |= kind == kToDevice || is_within_device;
    request_.from.is_on_device |= kind == kToHost || is_within_device;
  }

  void read_typed(const auto& copy) {
    const auto side_of = [&](const TypedSide& side) -> TransferRequest::Side {
      // HIP 6 renumbered hipMemoryType.
      if (side.memory_type == (is_hip5_ ? 0 : 1)) return {side.host, false};
      if (side.memory_type == (is_hip5_ ? 2 : 10)) return {side.array, true};
      return {side.device, side.memory_type != (is_hip5_ ? 3 : 11)};
    };
    request_.to = side_of(copy.to.memory);
    request_.from = side_of(copy.from.memory);
    multiply(copy.extent);
  }

  template <class Structure>
  Structure read_pitched(const Structure& copy, bool is_on_device) {
    const auto side_of = [&](const PitchedSide& side) -> TransferRequest::Side {
      return {side.array != nullptr ? side.array : side.address, side.array != nullptr || is_on_device};
    };
    request_.to = side_of(copy.to);
    request_.from = side_of(copy.from);
    multiply(copy.extent);
    // With an array, the width counts its elements.
    if (const ArrayHead* array = copy.from.array != nullptr ? copy.from.array : copy.to.array) {
      const auto& bits = array->channel_bits;
      request_.bytes *= (bits[0] + bits[1] + bits[2] + bits[3]) / 8;
    }
    return copy;
  }

  void read_batch(const BatchLists& lists) {
    request_.bytes = 0;
    if (lists.to.elements == nullptr || lists.from.elements == nullptr || lists.bytes.elements == nullptr)
      return;
    for (uint64_t at = 0; at < lists.count; ++at)
      result_.requests.push_back(
          {{lists.to.elements[at]}, {lists.from.elements[at]}, lists.bytes.elements[at]});
  }

  const TransferFunction& function_;
  const std::byte* next_;
  bool is_hip5_;
  TransferRequest request_;
  TransferArguments result_;
};

}  // namespace

const TransferFunction* find_transfer_function(std::string_view name) {
  const std::string_view plain = name.substr(0, std::min(name.find("Async"), name.find("WithStream")));
  const auto& functions = plain == name ? kPlainFunctions : kStreamFunctions;
  const auto* const found = std::ranges::find(functions, plain, &TransferFunction::name);
  return found != functions.end() ? &*found : nullptr;
}

TransferArguments read_transfer(const TransferFunction& function, const void* arguments, int hip_major) {
  return TransferReader(function, arguments, hip_major == 5).read();
}

}  // namespace gputap::hsa
