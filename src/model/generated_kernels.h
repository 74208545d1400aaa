// What the names and files of generated code say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gputap::model {

// One that torch.compile wrote into its cache, wherever that is.
bool is_generated_file(std::string_view file);

// Whether the framework only has this around a compiled graph or a node of the backward pass, so that it says
// nothing of what a kernel right inside it does.
bool is_mere_wrapper(std::string_view operation);

// Whether Triton's kernels are launched from that file.
bool launches_triton(std::string_view file);

// By its name, as "triton_poi_fused_add_gelu_0".
bool is_generated_kernel(std::string_view kernel);

// "add_gelu" of that one. Empty for any other name.
std::string_view fused_part_of(std::string_view kernel);
// The operators in that part: "aten::add" and "aten::gelu".
std::vector<std::string> fused_operators(std::string_view kernel);

}  // namespace gputap::model
