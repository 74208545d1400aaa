/* A whole profiler on gputap's C API. It prints each kernel's count and total time when the program ends, on
 * any vendor's device. Preload it, or link it into the program:
 *
 *   cc -shared -fPIC kernel_summary.c $(pkg-config --cflags --libs gputap) -o libkernel_summary.so
 *   LD_PRELOAD=./libkernel_summary.so ./your_program
 */

#include <gputap/gputap.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Kernel {
  const char* name;
  uint64_t count;
  uint64_t total_ns;
  struct Kernel* next;
};

static struct Kernel* kernels;
static gputap_buffer_t buffer;

static struct Kernel* find_kernel(const char* name) {
  struct Kernel** place = &kernels;
  while (*place != NULL && strcmp((*place)->name, name) != 0) place = &(*place)->next;
  if (*place == NULL && (*place = calloc(1, sizeof **place)) != NULL) (*place)->name = name;
  return *place;
}

/* Runs on the buffer's thread, one batch at a time. */
static void add_up(const gputap_record_t* begin, const gputap_record_t* end, void* user) {
  (void)user;
  for (const gputap_record_t* record = begin; record != end; record = gputap_next_record(record)) {
    const gputap_dispatch_t* dispatch = (const gputap_dispatch_t*)record;
    struct Kernel* kernel = find_kernel(dispatch->name != NULL ? dispatch->name : "(unnamed)");
    if (kernel == NULL) continue;
    kernel->count += 1;
    kernel->total_ns += record->end_ns - record->begin_ns;
  }
}

static void print_summary(void) {
  uint64_t dropped = 0;
  gputap_buffer_dropped(buffer, &dropped);
  /* This delivers what is left. It fails in the child of a fork, which has collected nothing. */
  if (gputap_finalize() != GPUTAP_SUCCESS) return;
  for (size_t position = 0; gputap_notice(position) != NULL; ++position)
    fprintf(stderr, "note: %s\n", gputap_notice(position));
  for (const struct Kernel* kernel = kernels; kernel != NULL; kernel = kernel->next)
    fprintf(stderr, "%8" PRIu64 " x %12" PRIu64 " ns  %s\n", kernel->count, kernel->total_ns, kernel->name);
  if (dropped != 0) fprintf(stderr, "%" PRIu64 " records were dropped\n", dropped);
}

static gputap_status_t start_collecting(void) {
  const gputap_buffer_options_t options = {
      .size = sizeof options, .overflow = GPUTAP_OVERFLOW_WAIT, .callback = add_up};
  gputap_filter_t filter = {.size = sizeof filter, .kinds = GPUTAP_KIND_DISPATCH};
  gputap_session_t session = NULL;
  gputap_status_t status = gputap_initialize(GPUTAP_BACKEND_ALL);
  if (status == GPUTAP_SUCCESS) status = gputap_buffer_create(&options, &buffer);
  filter.buffer = buffer;
  if (status == GPUTAP_SUCCESS) status = gputap_session_create(&session);
  if (status == GPUTAP_SUCCESS) status = gputap_session_add_filter(session, &filter);
  return status == GPUTAP_SUCCESS ? gputap_session_start(session) : status;
}

__attribute__((constructor)) static void start(void) {
  const gputap_status_t status = start_collecting();
  if (status == GPUTAP_SUCCESS) {
    atexit(print_summary);
  } else {
    fprintf(stderr, "kernel_summary: %s: %s\n", gputap_status_message(status), gputap_last_error());
  }
}
