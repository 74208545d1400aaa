// One function for each parser of untrusted bytes. `./dev fuzz` runs them under libFuzzer, and the unit
// tests run them on seeded mutations. None may crash, hang or leak.
#pragma once

#include <string_view>

namespace gputap::fuzz {

// A whole file.
void trace_file(std::string_view input);
// A block's kind and payload, given valid checksums so that the input reaches the decoders.
void trace_block(std::string_view input);
// What an application leaves in a chunk.
void messages(std::string_view input);
// A kernel's name.
void name(std::string_view input);
// A command line or a name, in which credentials are looked for.
void secrets(std::string_view input);
// The recorder's list of settings, whose rest also serves as a variable's value.
void injection(std::string_view input);
// With "|" between them: XLA's titles of a module and an operation, their sources, and a fused kernel's name.
void xla(std::string_view input);

// The importers. What they accept goes through a report and one of the exports.
void kineto(std::string_view input);
void rocprof_json(std::string_view input);
void xplane(std::string_view input);
void xla_json(std::string_view input);
void proton(std::string_view input);
void legacy_autograd(std::string_view input);
void nsight_csv(std::string_view input);
// rocprof's three generations, and gputap's own tables.
void csv(std::string_view input);
// rocprof's, rocpd, Nsight's, rocmProfileData's and gputap's own.
void database(std::string_view input);

// A metric's formula, a file of definitions, and an input file. What they accept is planned and evaluated.
void formula(std::string_view input);
void metrics(std::string_view input);
void input(std::string_view input);
// When to record, as any of rocprof's generations writes it.
void period(std::string_view input);

// An .att file, a warp log, a disassembler's output, and the JSON files of a ui_output folder.
void tokens(std::string_view input);
void warp_log(std::string_view input);
void listing(std::string_view input);
void decoded(std::string_view input);

// amdgpu's gpu_metrics, a list of fields, and an address to listen on.
void telemetry_input(std::string_view input);

}  // namespace gputap::fuzz
