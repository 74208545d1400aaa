// The test programs do what their arguments say, so that a test reads as a story:
//
//   opencl_app launch:100 fork{ launch:5 sync _exit } wait sync
//
// This file has the verbs that any program can do. Each program adds those of its runtime.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace gputap::test {

// Gets what follows the colon.
using Verb = std::function<void(const std::string& argument)>;
using Verbs = std::map<std::string, Verb>;

int run_script(int argc, char** argv, Verbs verbs);

// A verb that runs `step` as often as its argument says.
Verb repeated(std::function<void()> step);

std::string beside_program(const std::string& file);

void say(const std::string& line);
// Ends the program with status 99 where `condition` is false.
void expect(bool condition, const std::string& what);

}  // namespace gputap::test
