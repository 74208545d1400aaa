#include "amdsim/ioctls.h"

#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <utility>

#include "amdsim/device.h"
#include "amdsim/events.h"
#include "amdsim/log.h"
#include "amdsim/memory.h"
#include "amdsim/queues.h"
#include "amdsim/registers.h"

namespace amdsim {
namespace {

int describe_apertures(kfd_ioctl_get_process_apertures_new_args& request) {
  constexpr uint64_t kLdsBase = 1ull << 48;
  constexpr uint64_t kScratchBase = 2ull << 48;
  constexpr uint64_t kLastOffset = 0xffffffff;
  const uint32_t gpus = settings().gpus;
  request.num_of_nodes = request.num_of_nodes != 0 ? std::min(request.num_of_nodes, gpus) : gpus;
  auto* apertures = host_pointer<kfd_process_device_apertures>(request.kfd_process_device_apertures_ptr);
  for (uint32_t gpu = 0; apertures != nullptr && gpu < request.num_of_nodes; ++gpu)
    apertures[gpu] = {.lds_base = kLdsBase,
                      .lds_limit = kLdsBase + kLastOffset,
                      .scratch_base = kScratchBase,
                      .scratch_limit = kScratchBase + kLastOffset,
                      .gpuvm_base = 1 << 24,
                      .gpuvm_limit = (1ull << 47) - 1,
                      .gpu_id = kFirstGpuId + gpu};
  return 0;
}

int read_clocks(kfd_ioctl_get_clock_counters_args& request) {
  request.system_clock_counter = request.cpu_clock_counter = now_ns();
  request.gpu_clock_counter = to_ticks(request.system_clock_counter);
  request.system_clock_freq = 1'000'000'000;
  return 0;
}

// Every buffer is visible to every GPU already.
int change_mapping(kfd_ioctl_map_memory_to_gpu_args& request) {
  request.n_success = request.n_devices;
  return 0;
}

// A negative value asks for the mode, which is always off.
int set_xnack_mode(kfd_ioctl_set_xnack_mode_args& request) {
  if (request.xnack_enabled > 0) return EPERM;
  request.xnack_enabled = 0;
  return 0;
}

// AMDKFD_IOC_RUNTIME_ENABLE, which is newer than the system's headers.
constexpr unsigned kRuntimeEnableRequest = 0x25;

// AMDKFD_IOC_PROFILER, which only AMD's own driver has.
constexpr unsigned kProfilerRequest = 0x86;
struct ProfilerRequest {
  uint32_t operation, gpu_id, lock, counts_all_queues;
};

int lock_for_profiler(const ProfilerRequest& request) {
  static std::array<int, kMaxGpus> locks{};
  const uint32_t gpu = request.gpu_id - kFirstGpuId;
  if (settings().machine == nullptr || request.operation != 0 || gpu >= settings().gpus) return EINVAL;
  if ((request.lock != 0) == (locks[gpu] != 0)) return request.lock != 0 ? EALREADY : EINVAL;
  if (request.lock != 0) {
    const std::string path = settings().machine + ("/profiler" + std::to_string(gpu));
    locks[gpu] = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
  }
  if (request.lock == 0 || flock(locks[gpu], LOCK_EX | LOCK_NB) != 0) close(std::exchange(locks[gpu], 0));
  if (request.lock != 0 && locks[gpu] == 0) return EBUSY;
  count_all_queues(gpu, request.counts_all_queues != 0);
  log_line("profiler gpu=%u lock=%u all_queues=%u", gpu, request.lock, request.counts_all_queues);
  return 0;
}

template <class Request>
Request& as(void* argument) {
  return *static_cast<Request*>(argument);
}

}  // namespace

// Requests are matched by number alone, because their structures grow between releases.
int answer_ioctl(unsigned long request, void* argument) {
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      as<kfd_ioctl_get_version_args>(argument) = {.major_version = 1, .minor_version = 13};
      return 0;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      return describe_apertures(as<kfd_ioctl_get_process_apertures_new_args>(argument));
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      return read_clocks(as<kfd_ioctl_get_clock_counters_args>(argument));
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
      return set_xnack_mode(as<kfd_ioctl_set_xnack_mode_args>(argument));

    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      return allocate_buffer(as<kfd_ioctl_alloc_memory_of_gpu_args>(argument));
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
      return free_buffer(as<kfd_ioctl_free_memory_of_gpu_args>(argument).handle);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
      return change_mapping(as<kfd_ioctl_map_memory_to_gpu_args>(argument));
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
      as<kfd_ioctl_get_available_memory_args>(argument).available = available_vram();
      return 0;

    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
      return create_event(as<kfd_ioctl_create_event_args>(argument));
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
      return destroy_event(as<kfd_ioctl_destroy_event_args>(argument).event_id);
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
      raise_event(as<kfd_ioctl_set_event_args>(argument).event_id);
      return 0;
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
      return reset_event(as<kfd_ioctl_reset_event_args>(argument).event_id);
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      return wait_for_events(as<kfd_ioctl_wait_events_args>(argument));

    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      return create_queue(as<kfd_ioctl_create_queue_args>(argument));
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
      return destroy_queue(as<kfd_ioctl_destroy_queue_args>(argument).queue_id);
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE): {
      const auto& update = as<kfd_ioctl_update_queue_args>(argument);
      return log_setting(update.queue_id, "priority", update.queue_priority);
    }
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK): {
      const auto& mask = as<kfd_ioctl_set_cu_mask_args>(argument);
      return log_setting(mask.queue_id, "cu_mask", *host_pointer<uint32_t>(mask.cu_mask_ptr));
    }
    case _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS):
      as<kfd_ioctl_alloc_queue_gws_args>(argument).first_gws = 0;
      return 0;

    case kProfilerRequest:
      return lock_for_profiler(as<ProfilerRequest>(argument));

    // These have no effect on the model.
    case kRuntimeEnableRequest:
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
      return 0;

    default:
      log_line("unsupported ioctl=%#lx", _IOC_NR(request));
      return EINVAL;
  }
}

}  // namespace amdsim
