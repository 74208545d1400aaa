// The vendors' functions that launch kernels, by their exact names.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace gputap {

// Without endings such as _ptsz, _spt and _v2.
inline std::string_view without_variant(std::string_view function) {
  return function.substr(0, function.find('_'));
}

inline bool launches_kernel(std::string_view function) {
  return std::ranges::count(
             std::initializer_list<std::string_view>{
                 "cudaLaunchKernel", "cudaLaunchKernelExC", "cudaLaunchCooperativeKernel", "cuLaunchKernel",
                 "cuLaunchKernelEx", "cuLaunchCooperativeKernel", "hipLaunchKernel", "hipLaunchKernelExC",
                 "hipExtLaunchKernel", "hipLaunchByPtr", "hipLaunchCooperativeKernel",
                 "hipModuleLaunchKernel", "hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel",
                 "hipModuleLaunchCooperativeKernel", "hipDrvLaunchKernelEx", "clEnqueueNDRangeKernel",
                 "clEnqueueTask"},
             without_variant(function)) != 0;
}

inline bool launches_graph(std::string_view function) {
  function = without_variant(function);
  return function == "cudaGraphLaunch" || function == "cuGraphLaunch" || function == "hipGraphLaunch";
}

}  // namespace gputap
