// What a module can learn from RDC's librdc_bootstrap.so. RDC_STAND_IN_HAS says which additions it has.

#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

bool has(const char* addition) { return std::strstr(std::getenv("RDC_STAND_IN_HAS"), addition) != nullptr; }

}  // namespace

extern "C" const char* rdc_status_string(int status) {
  return status == 15 && has("eeprom") ? "EEPROM is corrupted" : "Unknown";
}

extern "C" int get_field_id_from_name(const char* name) {
  return std::string_view(name) == "RDC_FI_PROF_EVAL_FLOPS_16_PERCENT" && has("percent") ? 815 : 0;
}
