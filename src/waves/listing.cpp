#include "waves/listing.h"

#include <fmt/core.h>

#include <charconv>

#include "base/system.h"
#include "base/words.h"
#include "counters/cupti_search.h"
#include "waves/tool.h"

namespace gputap::waves {
namespace {

constexpr uint64_t kStretchBytes = uint64_t{1} << 20;
constexpr int kMaxStretches = 64;

std::optional<uint64_t> hex_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t first = text.find(open);
  if (first == std::string_view::npos) return {};
  text.remove_prefix(first + open.size());
  return text.substr(0, text.find(close));
}

std::string with_single_blanks(std::string_view text) {
  std::string joined;
  for (const std::string_view word : split(text, kBlanks))
    joined.append(joined.empty() ? "" : " ").append(word);
  return joined;
}

std::string find_objdump() {
  return find_tool("llvm-objdump", {std::filesystem::path(environment_value("ROCM_PATH")) / "llvm/bin",
                                    "/opt/rocm/llvm/bin"});
}

}  // namespace

// 0000000000001900 <kernel>:
// ; /path/kernel.hip:12
//     s_load_dword s0, s[4:5], 0x0    // 000000001900: C0020002 00000000 <a branch's target>
void parse_objdump(std::string_view text, Listing& listing) {
  Listed next;
  for (const std::string_view line : split(text, "\n")) {
    const size_t comment = line.find("//");
    if (line.starts_with("; ")) {
      if (!line.ends_with(':'))
        next.source = parse_source_line(line.substr(2, line.find(" (discriminator") - 2));
    } else if (line.ends_with(">:")) {
      const std::string_view label = between(line, "<", ">:");
      next = {std::string(label.substr(0, label.find("+0x")))};
    } else if (const auto address = hex_number(between(line, "// ", ":"));
               address && comment != std::string_view::npos) {
      next.assembly = with_single_blanks(line.substr(0, comment));
      next.bytes = 4 * static_cast<uint32_t>(split(between(line.substr(comment), ": ", "<"), kBlanks).size());
      listing.try_emplace(*address, next);
    }
  }
}

// .text.kernel:
//     /*0010*/    S2R R3, SR_TID.X ;
Listing parse_nvdisasm(std::string_view text, std::string_view function) {
  Listing listing;
  bool is_inside = false;
  for (const std::string_view line : split(text, "\n")) {
    if (line.starts_with(".text.")) is_inside = between(line, ".text.", ":") == function;
    if (const auto address = hex_number(between(line, "/*", "*/")); address && is_inside)
      listing[*address].assembly = with_single_blanks(between(line, "*/", ";"));
  }
  return listing;
}

bool AmdCode::can_list() { return !find_objdump().empty(); }

const Listed* AmdCode::at(uint64_t address) {
  if (!listing_.contains(address) && stretches_ < kMaxStretches) {
    const size_t known = listing_.size();
    parse_objdump(output_of({find_objdump(), "--disassemble", "--disassemble-zeroes", "--line-numbers",
                             fmt::format("--start-address={}", address),
                             fmt::format("--stop-address={}", address + kStretchBytes)},
                            read_()),
                  listing_);
    stretches_ += listing_.size() != known ? 1 : kMaxStretches / 4;
  }
  const auto found = listing_.find(address);
  return found != listing_.end() ? &found->second : nullptr;
}

Listing list_cubin(std::string_view cubin, const std::string& function, uint32_t symbol) {
  std::vector<std::filesystem::path> folders = counters::cuda_toolkits();
  for (std::filesystem::path& folder : folders) folder /= "bin";
  std::vector<std::string> command{find_tool("nvdisasm", folders), "--print-code"};
  if (symbol != 0) command.insert(command.end(), {"--cuda-function-index", std::to_string(symbol)});
  return parse_nvdisasm(output_of(command, cubin), function);
}

}  // namespace gputap::waves
