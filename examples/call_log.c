/* Prints each call that gives a device work, waits for it, allocates or loads code, as it is made. With
 * CALL_LOG_FUNCTIONS set to a regular expression, it prints the calls that match instead.
 *
 *   LD_PRELOAD=./libcall_log.so ./your_program
 */

#include <gputap/gputap.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Runs on the program's own thread, just before and just after the call. */
static void print_call(uint32_t phase, const gputap_call_t* call, void* user) {
  if (phase == GPUTAP_PHASE_ENTER) {
    fprintf(user, "[%" PRIu32 "] > %s\n", call->header.thread, call->name);
  } else {
    fprintf(user, "[%" PRIu32 "] < %s = %" PRId32 " after %" PRIu64 " ns\n", call->header.thread, call->name,
            call->result, call->header.end_ns - call->header.begin_ns);
  }
}

__attribute__((constructor)) static void start(void) {
  const gputap_filter_t filter = {.size = sizeof filter,
                                  .kinds = GPUTAP_KIND_CALL,
                                  .call_callback = print_call,
                                  .user = stderr,
                                  .functions = getenv("CALL_LOG_FUNCTIONS")};
  gputap_session_t session = NULL;
  if (gputap_initialize(GPUTAP_BACKEND_ALL) != GPUTAP_SUCCESS ||
      gputap_session_create(&session) != GPUTAP_SUCCESS ||
      gputap_session_add_filter(session, &filter) != GPUTAP_SUCCESS ||
      gputap_session_start(session) != GPUTAP_SUCCESS) {
    fprintf(stderr, "call_log: %s\n", gputap_last_error());
  }
}
