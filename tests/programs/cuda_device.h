// What cuda_app does to a device. One version runs on a GPU and one on the stand-in, under the same tests.
#pragma once

#include <cstddef>

namespace gputap::test::device {

void start();
int count();
// With three streams of that device, and one event.
void select(int index);
// The streams and the event stay those of the device that was selected.
void make_current(int index);

// `tick()`, one block of 32 threads.
void tick(int stream);
// `spin(long)`, for about that long.
void spin(int stream, long milliseconds);
// `shaped(float*)`: 2x3x4 blocks of 8x4x2 threads, with 1,024 bytes of shared memory.
void shaped();
// A kernel with the name of one of NCCL's.
void collective();
// `checked(int*)`, whose assertion fails, or `stray(int*)`, which writes to address 0.
void misbehave(int stream, bool asserts);
// The synchronisation that fails after that.
void meet_fault();
void fail_to_allocate(size_t bytes);
// A launch that the driver refuses.
void fail();
// 1,000 bytes up, 2,000 across, 3,000 down and 4,000 filled, in an allocation of 1 MiB that is then freed.
void transfer();
// 500 bytes up and down again.
void transfer_pinned();

// Launches between these two become the graph.
void begin_capture();
void end_capture();
void replay();

// cudaProfilerStart or cudaProfilerStop.
void profile(bool is_on);

// cudaStreamQuery. Whether all its work has ended.
bool query(int stream);
bool query_event();

// Destroys the event and creates another.
void renew_event();
void record_event(int stream);
void wait_for_event(int stream);
// A wait that the driver refuses.
void fail_to_wait();

void synchronize_event();
void synchronize_stream(int stream);
void synchronize();
void reset();

}  // namespace gputap::test::device
