#include "fuzz/targets.h"
#include "inject/backends/nvtx/xla_sources.h"
#include "model/generated_kernels.h"
#include "model/xla_names.h"
#include "schema/xla_titles.h"

namespace gputap::fuzz {

void xla(std::string_view input) {
  const auto take = [&] {
    const std::string_view part = input.substr(0, input.find('|'));
    input.remove_prefix(std::min(input.size(), part.size() + 1));
    return part;
  };
  const nvtx::XlaSources sources{take(), take(), take(), take()};
  nvtx::frames_inside_jit(sources, {});
  model::parse_xla_name(xla_name(sources.module_title, sources.operation_title));
  model::without_hlo_number(xla_field(sources.operation_title, "hlo_op="));
  model::fused_operators(input);
}

}  // namespace gputap::fuzz
