// The commands, apart from parsing their arguments. Each returns the exit status.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "recorder/recorder.h"

namespace gputap::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitCannotRecord = 125;

struct RecordArguments {
  recorder::RecordOptions options;
  std::string output;
  bool is_quiet = false;
};

struct ReportArguments {
  std::vector<std::string> traces;
  bool is_json = false;
  size_t top = 15;
};

int run_record(const RecordArguments& arguments);
int run_report(const ReportArguments& arguments);
int run_agents(bool is_json);
int run_doctor();

}  // namespace gputap::cli
