#include "backends/markers/markers.h"

namespace gputap::markers {

void start(const Domain& domain, uint64_t id, const char* name) {
  if (!is_wanted()) return;
  if (agent::Writer out; out)
    out.write(wire::RangeStart{agent::now(), id, out.text(name), out.text(domain.name)});
}

void stop(uint64_t id) {
  if (agent::Writer out; out) out.write_detail(wire::RangeStop{agent::now(), id});
}

void mark(const Domain& domain, const char* name) {
  if (!is_wanted()) return;
  if (agent::Writer out; out) {
    const Time time = agent::now();
    out.write(Range{.begin = time,
                    .end = time,
                    .name = out.text(name),
                    .domain = out.text(domain.name),
                    .kind = RangeKind::kMark});
  }
}

void label(LabelKind kind, uint64_t object, const char* name) {
  if (agent::Writer out; out) out.write(Label{.kind = kind, .object = object, .name = out.text(name)});
}

}  // namespace gputap::markers
