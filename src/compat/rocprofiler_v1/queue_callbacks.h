// The client's callbacks for queues and their dispatches. Any thread; its functions take the library's lock.
#pragma once

#include <functional>
#include <set>

#include "compat/rocprofiler_v1/library.h"

namespace gputap::rocprofiler_v1 {

class QueueCallbacks final : public QueueClient {
 public:
  void set(rocprofiler_queue_callbacks_t callbacks, void* data);
  void remove();
  void set_started(bool started);
  void set_submit_wanted(bool wanted);

  // `create` makes a queue on this thread, which is then profiled.
  static hsa_status_t create_profiled(const std::function<hsa_status_t()>& create);
  // An entry that a dispatch callback fetches and does not give out is free again afterwards.
  static rocprofiler_pool_entry_t fetch(rocprofiler_pool_t* handle);

  Watch on_packet(const PacketInfo& packet) noexcept override;
  void on_queue_created(hsa_queue_t* queue) noexcept override;
  void on_queue_ending(hsa_queue_t* queue) noexcept override;

 private:
  Watch offer(const PacketInfo& packet);
  // These need the lock.
  bool sees(const hsa_queue_t* queue) const { return library().sees_all_queues || profiled_.contains(queue); }
  void publish_demand() const;

  rocprofiler_queue_callbacks_t callbacks_{};
  void* data_ = nullptr;
  bool is_set_ = false;
  bool is_started_ = false;
  bool is_submit_wanted_ = false;
  std::set<const hsa_queue_t*> profiled_;
};

inline QueueCallbacks& queue_callbacks() { return lasting<QueueCallbacks>(); }

}  // namespace gputap::rocprofiler_v1
