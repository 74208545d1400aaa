// Copies, fills, maps and migrations. They differ only in which parameters give the size, so one template
// serves them all.

#include <CL/cl_ext.h>

#include <span>
#include <tuple>

#include "inject/backends/opencl/enqueue.h"
#include "inject/backends/opencl/extensions.h"

namespace gputap::opencl {
namespace {

// Ways to find a command's bytes. The numbers are the positions of parameters, from 0.

template <size_t kSize>
struct SizeAt {
  static Maybe64 bytes(const auto& arguments) { return std::get<kSize>(arguments); }
};

template <size_t kRegion>
struct RegionAt {
  static Maybe64 bytes(const auto& arguments) {
    const size_t* region = std::get<kRegion>(arguments);
    return region[0] * region[1] * region[2];
  }
};

template <size_t kImage, size_t kRegion>
struct PixelsAt {
  static Maybe64 bytes(const auto& arguments) {
    const auto pixel =
        query<size_t>(target.clGetImageInfo, std::get<kImage>(arguments), CL_IMAGE_ELEMENT_SIZE);
    return pixel ? Maybe64(*pixel * *RegionAt<kRegion>::bytes(arguments)) : Maybe64();
  }
};

template <size_t kCount, size_t kList>
struct ObjectsAt {
  static Maybe64 bytes(const auto& arguments) {
    uint64_t total = 0;
    for (cl_mem object : std::span(std::get<kList>(arguments), std::get<kCount>(arguments))) {
      total += query<size_t>(target.clGetMemObjectInfo, object, CL_MEM_SIZE).value_or(0);
    }
    return total;
  }
};

struct UnknownSize {
  static Maybe64 bytes(const auto& /*arguments*/) { return {}; }
};

constexpr size_t kNeverBlocks = 0;
// Stands for a fill among the directions.
constexpr auto kFill = static_cast<Direction>(0xff);

template <class Function, Direction kDirection, class Size, size_t kBlocking>
struct Transfer;

template <class Result, class... Parameters, Direction kDirection, class Size, size_t kBlocking>
struct Transfer<Result (*)(Parameters...), kDirection, Size, kBlocking> {
  static Result call(Result (*next)(Parameters...), Parameters... parameters) {
    std::tuple arguments(parameters...);
    // The wait list and the event come last, but for a mapping's status.
    constexpr size_t kWaitCount = sizeof...(Parameters) - (std::is_same_v<Result, cl_int> ? 3 : 4);
    Enqueue enqueue(std::get<0>(arguments),
                    {std::get<kWaitCount>(arguments), std::get<const cl_event*>(arguments)},
                    std::get<cl_event*>(arguments));
    bool blocking = false;
    if constexpr (kBlocking != kNeverBlocks) blocking = std::get<kBlocking>(arguments) != CL_FALSE;
    const auto describe = [&](Command& command) {
      if constexpr (kDirection == kFill) {
        command.record = Fill{.bytes = Size::bytes(arguments)};
      } else {
        command.record = Copy{.bytes = Size::bytes(arguments), .direction = kDirection};
      }
    };

    std::get<cl_event*>(arguments) = enqueue.begin();
    if constexpr (std::is_same_v<Result, cl_int>) {
      return enqueue.end(std::apply(next, arguments), blocking, describe);
    } else {
      cl_int own_status = CL_SUCCESS;
      auto& status = std::get<cl_int*>(arguments);
      if (status == nullptr) status = &own_status;
      void* mapping = std::apply(next, arguments);
      enqueue.end(*status, blocking, describe);
      return mapping;
    }
  }
};

template <auto kEntry, Direction kDirection, class Size, size_t kBlocking = kNeverBlocks>
void hook(cl_icd_dispatch& table) {
  using Hook = Transfer<std::remove_reference_t<decltype(table.*kEntry)>, kDirection, Size, kBlocking>;
  table.*kEntry = [](auto... arguments) { return Hook::call(target.*kEntry, arguments...); };
}

template <class Function, Direction kDirection, class Size, size_t kBlocking = kNeverBlocks>
constexpr Extension transfer(const char* name) {
  return extension<Transfer<Function*, kDirection, Size, kBlocking>::call>(name);
}

}  // namespace

std::span<const Extension> transfer_extensions() {
  using enum Direction;
#define GPUTAP_TRANSFER(function, ...) transfer<decltype(function), __VA_ARGS__>(#function)
  static constexpr std::array kAll{
      GPUTAP_TRANSFER(clEnqueueMemcpyINTEL, kUnknown, SizeAt<4>, 1),
      GPUTAP_TRANSFER(clEnqueueMemFillINTEL, kFill, SizeAt<4>),
      GPUTAP_TRANSFER(clEnqueueMemsetINTEL, kFill, SizeAt<3>),
      GPUTAP_TRANSFER(clEnqueueMigrateMemINTEL, kMigrate, SizeAt<2>),
      GPUTAP_TRANSFER(clEnqueueMigrateMemObjectEXT, kMigrate, ObjectsAt<1, 2>),
      GPUTAP_TRANSFER(clEnqueueSVMMemcpyARM, kUnknown, SizeAt<4>, 1),
      GPUTAP_TRANSFER(clEnqueueSVMMemFillARM, kFill, SizeAt<4>),
      GPUTAP_TRANSFER(clEnqueueSVMMapARM, kMap, SizeAt<4>, 1),
      GPUTAP_TRANSFER(clEnqueueSVMUnmapARM, kUnmap, UnknownSize),
  };
#undef GPUTAP_TRANSFER
  return kAll;
}

void hook_transfers(cl_icd_dispatch& table) {
  using enum Direction;
  using Table = cl_icd_dispatch;
  hook<&Table::clEnqueueReadBuffer, kDeviceToHost, SizeAt<4>, 2>(table);
  hook<&Table::clEnqueueReadBufferRect, kDeviceToHost, RegionAt<5>, 2>(table);
  hook<&Table::clEnqueueReadImage, kDeviceToHost, PixelsAt<1, 4>, 2>(table);
  hook<&Table::clEnqueueWriteBuffer, kHostToDevice, SizeAt<4>, 2>(table);
  hook<&Table::clEnqueueWriteBufferRect, kHostToDevice, RegionAt<5>, 2>(table);
  hook<&Table::clEnqueueWriteImage, kHostToDevice, PixelsAt<1, 4>, 2>(table);
  hook<&Table::clEnqueueCopyBuffer, kDeviceToDevice, SizeAt<5>>(table);
  hook<&Table::clEnqueueCopyBufferRect, kDeviceToDevice, RegionAt<5>>(table);
  hook<&Table::clEnqueueCopyImage, kDeviceToDevice, PixelsAt<1, 5>>(table);
  hook<&Table::clEnqueueCopyImageToBuffer, kDeviceToDevice, PixelsAt<1, 4>>(table);
  hook<&Table::clEnqueueCopyBufferToImage, kDeviceToDevice, PixelsAt<2, 5>>(table);
  // Shared virtual memory has no side of its own.
  hook<&Table::clEnqueueSVMMemcpy, kUnknown, SizeAt<4>, 1>(table);
  hook<&Table::clEnqueueFillBuffer, kFill, SizeAt<5>>(table);
  hook<&Table::clEnqueueFillImage, kFill, PixelsAt<1, 4>>(table);
  hook<&Table::clEnqueueSVMMemFill, kFill, SizeAt<4>>(table);
  hook<&Table::clEnqueueMapBuffer, kMap, SizeAt<5>, 2>(table);
  hook<&Table::clEnqueueMapImage, kMap, PixelsAt<1, 5>, 2>(table);
  hook<&Table::clEnqueueSVMMap, kMap, SizeAt<4>, 1>(table);
  hook<&Table::clEnqueueUnmapMemObject, kUnmap, UnknownSize>(table);
  hook<&Table::clEnqueueSVMUnmap, kUnmap, UnknownSize>(table);
  hook<&Table::clEnqueueMigrateMemObjects, kMigrate, ObjectsAt<1, 2>>(table);
  hook<&Table::clEnqueueSVMMigrateMem, kMigrate, UnknownSize>(table);
}

}  // namespace gputap::opencl
