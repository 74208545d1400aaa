// The copy of libcupti that this process uses, opened at run time.
#pragma once

#include <cupti.h>

#include <string>
#include <vector>

namespace gputap::cuda {

#define GPUTAP_CUPTI_FUNCTIONS(X)           \
  X(cuptiActivityDisable)                   \
  X(cuptiActivityEnable)                    \
  X(cuptiActivityFlushAll)                  \
  X(cuptiActivityGetNextRecord)             \
  X(cuptiActivityGetNumDroppedRecords)      \
  X(cuptiActivityRegisterCallbacks)         \
  X(cuptiActivityRegisterTimestampCallback) \
  X(cuptiActivitySetAttribute)              \
  X(cuptiEnableCallback)                    \
  X(cuptiGetCallbackName)                   \
  X(cuptiGetContextId)                      \
  X(cuptiGetDeviceId)                       \
  X(cuptiGetGraphNodeId)                    \
  X(cuptiGetResultString)                   \
  X(cuptiGetStreamIdEx)                     \
  X(cuptiGetVersion)                        \
  X(cuptiSubscribe)                         \
  X(cuptiUnsubscribe)

struct Cupti {
  void* library = nullptr;
  CUpti_SubscriberHandle subscriber = nullptr;
#define GPUTAP_DECLARE(function) decltype(&::function) function = nullptr;
  GPUTAP_CUPTI_FUNCTIONS(GPUTAP_DECLARE)
#undef GPUTAP_DECLARE
};

// Written while the back end starts, before CUPTI can call back.
inline Cupti cupti;

// Fills `cupti` from `library`, or where that is null from the best copy there is. Throws with a message
// for the user.
void open_cupti(void* library);

// Throws where `result` is an error.
void check(CUptiResult result, const char* action);

}  // namespace gputap::cuda
