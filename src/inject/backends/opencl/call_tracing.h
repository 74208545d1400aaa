// Times one of the application's calls, core or extension.
#pragma once

#include <string_view>
#include <tuple>

#include "inject/backends/common/api_call.h"
#include "inject/backends/opencl/runtime.h"

namespace gputap::opencl {

// Those that give the device work, wait for it, allocate, or load code.
bool matters_by_default(std::string_view name);

class CallScope {
 public:
  CallScope(const char* name, bool matters);
  void finish(cl_int result);

 private:
  inject::ApiCall call_;
};

template <class Function, class... Parameters>
auto call_traced(const char* name, bool matters, Function function, Parameters... arguments) {
  using Result = decltype(function(arguments...));
  if (!inject::is_call_wanted(inject::Api::kOpenCl, matters)) return function(arguments...);
  CallScope scope(name, matters);
  if constexpr (std::is_same_v<Result, cl_int>) {
    const cl_int status = function(arguments...);
    scope.finish(status);
    return status;
  } else if constexpr (std::is_void_v<Result>) {
    function(arguments...);
    scope.finish(CL_SUCCESS);
  } else {
    // A function that returns an object gives its status through an optional last parameter.
    cl_int own_status = CL_SUCCESS;
    const cl_int* status = &own_status;
    auto& last = std::get<sizeof...(Parameters) - 1>(std::tie(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int*&>) {
      if (last == nullptr) last = &own_status;
      status = last;
    }
    const Result result = function(arguments...);
    scope.finish(*status);
    return result;
  }
}

}  // namespace gputap::opencl
