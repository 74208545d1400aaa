#include "programs/script.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "base/system.h"
#include "gputap/roctx.h"

namespace gputap::test {
namespace {

using Words = std::span<char*>;

// Overwrites random places at the start of the memory shared with the recorder.
void scribble(unsigned seed) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("memfd:gputap") == std::string::npos) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* memory = reinterpret_cast<volatile unsigned char*>(std::stoull(line, nullptr, 16));
    std::mt19937 random(seed);
    for (int count = 0; count < 20000; ++count)
      memory[random() % (1U << 20)] = static_cast<unsigned char>(random());
    return;
  }
  expect(false, "the pool is mapped");
}

// A count in a file, which outlasts a kill.
void tally(const std::string& path) {
  static auto* const count = [&] {
    const int file = open(path.c_str(), O_RDWR | O_CREAT, 0600);
    expect(ftruncate(file, sizeof(uint64_t)) == 0, "the tally has room");
    return static_cast<uint64_t*>(
        mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  }();
  ++*count;
}

void wait_for_children() {
  for (int status = 0; wait(&status) > 0;) say("child " + std::to_string(status));
}

void add_process_verbs(Verbs& verbs) {
  verbs["say"] = say;
  verbs["tally"] = tally;
  verbs["pid"] = [](auto&) { say(std::to_string(getpid())); };
  verbs["tid"] = [](auto&) { say(std::to_string(gettid())); };
  verbs["clock"] = [](auto&) { say(std::to_string(clock_ns())); };
  verbs["sleep"] = [](auto& ms) { std::this_thread::sleep_for(std::chrono::milliseconds(std::stol(ms))); };
  verbs["read"] = [](auto&) { (void)std::getchar(); };
  verbs["setenv"] = [](auto& pair) { putenv(strdup(pair.c_str())); };
  verbs["raise"] = [](auto& signal) { (void)raise(std::stoi(signal)); };
  verbs["exit"] = [](auto& status) { std::exit(std::stoi(status)); };
  verbs["_exit"] = [](auto&) { _exit(0); };
  verbs["quick_exit"] = [](auto&) { std::quick_exit(0); };
  verbs["failed-exec"] = [](auto&) {
    expect(execl("/no/such", "x", nullptr) < 0 && errno == ENOENT, "exec fails");
  };
  verbs["wait"] = [](auto&) { wait_for_children(); };
  verbs["close-all"] = [](auto&) { closefrom(STDERR_FILENO + 1); };
  verbs["scribble"] = [](auto& seed) { scribble(static_cast<unsigned>(std::stoul(seed))); };
}

// `open:PATH` loads a client library late, and `call:FUNCTION:ARGUMENT` calls one of its functions.
void add_client_verbs(Verbs& verbs) {
  verbs["open"] = [](auto& path) {
    expect(dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr, path + " opens");
  };
  verbs["call"] = [](const std::string& text) {
    const size_t colon = std::min(text.find(':'), text.size());
    void* function = dlsym(RTLD_DEFAULT, text.substr(0, colon).c_str());
    expect(function != nullptr, "there is a function for " + text);
    reinterpret_cast<void (*)(const char*)>(function)(text.c_str() + std::min(colon + 1, text.size()));
  };
}

void add_marker_verbs(Verbs& verbs) {
  verbs["push"] = [](auto& name) { roctxRangePush(name.c_str()); };
  verbs["pop"] = [](auto&) { roctxRangePop(); };
  verbs["mark"] = [](auto& name) { roctxMark(name.c_str()); };
  // libroctx64 lacks these two, so they are the agent's own.
  for (const auto& [verb, name] :
       {std::pair("pause", "roctxProfilerPause"), {"resume", "roctxProfilerResume"}}) {
    verbs[verb] = [name = name](const std::string& thread) {
      reinterpret_cast<decltype(&roctxProfilerPause)>(dlsym(RTLD_DEFAULT, name))(std::stoul("0" + thread));
    };
  }
  verbs["marks"] = repeated([] { roctxMark("mark"); });
  verbs["ranges"] = repeated([] {
    roctxRangePush("range");
    roctxRangePop();
  });
  // Numbered, and then 200 letters that hardly compress.
  verbs["noisy-marks"] = repeated([count = 0U]() mutable {
    std::string name = std::to_string(count) + " ";
    std::minstd_rand random(++count);
    for (int letter = 0; letter < 200; ++letter) name += static_cast<char>('A' + random() % 58);
    roctxMark(name.c_str());
  });
  verbs["unique-marks"] =
      repeated([count = 0]() mutable { roctxMark(("name " + std::to_string(count++)).c_str()); });
}

class Script {
 public:
  Script(char* program, Verbs verbs) : program_(program), verbs_(std::move(verbs)) {}

  void run(Words words) {
    while (!words.empty()) {
      const std::string word = words[0];
      const size_t colon = std::min(word.find(':'), word.size());
      const std::string argument = word.substr(std::min(colon + 1, word.size()));
      words = words.subspan(1);
      if (word.ends_with('{')) {
        const Words block = words.first(block_size(words));
        run_block(word.substr(0, std::min(colon, word.size() - 1)), argument, block);
        words = words.subspan(block.size() + 1);
      } else {
        verbs_.at(word.substr(0, colon))(argument);
      }
    }
  }

 private:
  static size_t block_size(Words words) {
    size_t size = 0;
    for (int depth = 1;; ++size) {
      const std::string_view word = words[size];
      depth += word.ends_with('{') ? 1 : word == "}" ? -1 : 0;
      if (depth == 0) return size;
    }
  }

  void run_threads(int count, Words block) {
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<size_t>(count));
    while (count-- > 0) threads.emplace_back([=, this] { run(block); });
  }

  void run_block(const std::string& kind, const std::string& argument, Words block) {
    std::vector<char*> arguments{program_};
    arguments.insert(arguments.end(), block.begin(), block.end());
    arguments.push_back(nullptr);
    if (kind == "threads") {
      run_threads(std::stoi(argument), block);
    } else if (kind == "times") {
      for (int count = std::stoi(argument); count > 0; --count) run(block);
    } else if (kind == "atexit") {
      static std::function<void()>& at_exit = *new std::function<void()>;
      at_exit = [self = *this, block]() mutable { self.run(block); };
      (void)std::atexit([] { at_exit(); });
    } else if (kind == "exec") {
      execv(program_, arguments.data());
    } else if (kind == "spawn") {
      expect(posix_spawn(nullptr, program_, nullptr, nullptr, arguments.data(), environ) == 0, "spawn");
    } else if (fork() == 0) {
      if (kind == "daemon" && (setsid() < 0 || fork() != 0)) _exit(0);
      run(block);
      std::exit(0);
    }
  }

  char* program_;
  Verbs verbs_;
};

}  // namespace

Verb repeated(std::function<void()> step) {
  return [step = std::move(step)](const std::string& count) {
    for (long left = std::stol(count); left > 0; --left) step();
  };
}

std::string beside_program(const std::string& file) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(file);
}

void say(const std::string& line) { dprintf(STDOUT_FILENO, "%s\n", line.c_str()); }

void expect(bool condition, const std::string& what) {
  if (condition) return;
  dprintf(STDERR_FILENO, "expected that %s\n", what.c_str());
  _exit(99);
}

int run_script(int argc, char** argv, Verbs verbs) {
  add_process_verbs(verbs);
  add_client_verbs(verbs);
  add_marker_verbs(verbs);
  Script(argv[0], std::move(verbs)).run({argv + 1, argv + argc});
  return 0;
}

}  // namespace gputap::test
