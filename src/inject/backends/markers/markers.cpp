#include "inject/backends/markers/markers.h"

namespace gputap::markers {

namespace {

void describe_started(uint64_t id, const char* details) {
  if (details == nullptr) return;
  if (inject::Writer out; out) out.write_detail(wire::RangeDetails{.id = id, .details = out.text(details)});
}

}  // namespace

void describe(const Domain& domain, const char* details) {
  const Depth depth = depths[domain.stack];
  if (depth.open == 0 || depth.open > depth.recorded) return;
  if (inject::Writer out; out)
    out.write_detail(wire::RangeDetails{0, domain.stack, depth.open - 1, out.text(details)});
}

void start(const Domain& domain, uint64_t id, const char* name, const char* details) {
  if (!is_wanted()) return;
  describe_started(id, details);
  if (inject::Writer out; out)
    out.write(wire::RangeStart{inject::now(), id, out.text(name), out.text(domain.name)});
}

void stop(uint64_t id, const char* details) {
  describe_started(id, details);
  if (inject::Writer out; out) out.write_detail(wire::RangeStop{inject::now(), id});
}

void mark(const Domain& domain, const char* name, const char* details) {
  if (!is_wanted()) return;
  if (inject::Writer out; out) {
    const Time time = inject::now();
    out.write(Range{.begin = time,
                    .end = time,
                    .name = out.text(name),
                    .domain = out.text(domain.name),
                    .kind = RangeKind::kMark,
                    .details = out.text(details)});
  }
}

void label(LabelKind kind, uint64_t object, const char* name) {
  if (inject::Writer out; out) out.write(Label{.kind = kind, .object = object, .name = out.text(name)});
}

}  // namespace gputap::markers
