#include "inject/backends/hsa/blits.h"

#include <cstring>

namespace gputap::hsa {
namespace {

// By their offsets in bytes. They may lie in the GPU's memory, where the CPU has just written them, and where
// it reads slowly.
class BlitArguments {
 public:
  explicit BlitArguments(const void* base) : base_(static_cast<const std::byte*>(base)) {}

  template <class Value = uint64_t>
  Value at(size_t offset) const {
    Value value{};
    std::memcpy(&value, base_ + offset, sizeof value);
    return value;
  }
  uint64_t u32(size_t offset) const { return at<uint32_t>(offset); }

 private:
  const std::byte* base_;
};

// HIP has changed the arguments twice without renaming the kernel. The later forms repeat where the copy
// ends, which tells them apart.
Maybe64 copied_bytes(BlitArguments args) {
  const uint64_t to = args.at(8);
  // From 6.2 on: from, to, bytes, remainder, unit, end.
  if (const uint64_t bytes = args.at(16); args.at(32) + args.u32(24) == to + bytes) return bytes;
  // Before: from, to, their two offsets, size, remainder, and in 6.1 unit and end.
  const uint64_t size = args.at(32);
  const uint64_t remainder = args.u32(40);
  if (args.at(48) + remainder == to + args.at(24) + size) return size;
  if (size == 0 || size >= to || remainder > 8) return {};
  // A remainder of 8 means bytes. Otherwise the size is in words, of which the last is partial.
  return remainder == 8 ? size : (size - 1) * 4 + remainder;
}

Maybe64 filled_bytes(BlitArguments args) {
  const auto distance = [](uint64_t begin, uint64_t end) {
    return end > begin ? Maybe64(end - begin) : Maybe64();
  };
  // From 6.2 on: to, pattern, its length, unit, end.
  if (args.at(0) != 0 && args.at(8) != 0) return distance(args.at(0), args.at(24));
  // Before, one of four pointers is set, or of five in 6.1, and its place gives the unit.
  size_t place = 0;
  while (place < 4 && args.at(place * 8) == 0) ++place;
  const uint64_t unit = uint64_t{1} << place;
  if (place == 4 || args.at(32) == 0) return distance(args.at(place * 8) + args.at(56) * unit, args.at(64));
  return args.at(56) * args.u32(40) * unit;
}

}  // namespace

Blit blit_named(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__amd_rocclr_";
  if (!symbol.starts_with(kPrefix)) return Blit::kNone;
  const std::string_view job = symbol.substr(kPrefix.size());
  if (job == "copyBuffer") return Blit::kCopy;
  if (job == "copyBufferAligned") return Blit::kCopyAligned;
  if (job == "copyBufferRect" || job == "copyBufferRectAligned") return Blit::kCopyRectangle;
  if (job == "fillBufferAligned") return Blit::kFill;
  if (job == "fillBufferAligned2D") return Blit::kFillRectangle;
  if (job.starts_with("copy")) return Blit::kOtherCopy;
  return job.starts_with("fill") ? Blit::kOtherFill : Blit::kNone;
}

Piece piece_of(Blit blit, const void* arguments, const Device& gpu) {
  Piece piece{{.agent = gpu.node, .backend = Backend::kHsa}};
  piece.is_kernel = true;
  piece.is_fill = blit == Blit::kFill || blit == Blit::kFillRectangle || blit == Blit::kOtherFill;
  if (arguments == nullptr || blit == Blit::kOtherCopy || blit == Blit::kOtherFill) return piece;
  const BlitArguments args(arguments);
  if (blit == Blit::kCopy) piece.bytes = copied_bytes(args);
  if (blit == Blit::kCopyAligned) piece.bytes = args.at(32) * args.u32(40);
  if (blit == Blit::kCopyRectangle) piece.bytes = args.at(96) * args.at(104) * args.at(112) * args.at(120);
  if (blit == Blit::kFill) piece.bytes = filled_bytes(args);
  if (blit == Blit::kFillRectangle) piece.bytes = args.at(56) * args.at(64);
  if (piece.is_fill) return piece;
  piece.from = args.at<const void*>(0);
  piece.to = args.at<const void*>(8);
  // A kernel can reach what the runtime does not know only where that is managed or mapped GPU memory.
  set_route(piece, devices().owner_of(piece.from).value_or(gpu), devices().owner_of(piece.to).value_or(gpu));
  return piece;
}

}  // namespace gputap::hsa
