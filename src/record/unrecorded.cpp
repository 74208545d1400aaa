#include "record/unrecorded.h"

#include <fmt/core.h>

#include "base/system.h"
#include "record/proc.h"
#include "record/runtime_signs.h"
#include "schema/note.h"
#include "schema/wire.h"

namespace gputap::record {
namespace {

constexpr size_t kMaxGaps = 32;
constexpr size_t kMaxPrograms = size_t{1} << 14;
constexpr size_t kMaxShownCommand = 200;

UniqueFd open_for_notes(const std::string& joining_socket) {
  UniqueFd notes(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const wire::SocketAddress address(joining_socket, wire::kNotesSuffix);
  const int on = 1;
  if (!notes || setsockopt(notes.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(notes.get(), address.get(), address.size()) != 0)
    throw_errno("cannot open a Unix socket");
  return notes;
}

std::string shown_command(const std::vector<std::string>& command) {
  const std::string text = stored_command(command);
  return text.size() > kMaxShownCommand ? text.substr(0, kMaxShownCommand) + "..." : text;
}

std::string_view why_unloadable(Linking linking) {
  if (linking == Linking::kStatic) return "it is linked statically";
  if (linking == Linking::kPrivileged) return "it is set-uid or set-gid, so the system loads no tool into it";
  return linking == Linking::kOtherLoader
             ? "it has a dynamic linker of its own, and an environment without gputap"
             : "it is built for another architecture";
}

}  // namespace

Unrecorded::Unrecorded(const std::string& joining_socket, std::vector<std::string> command, pid_t command_pid,
                       Output& out)
    : command_(std::move(command)),
      out_(out),
      notes_(open_for_notes(joining_socket)),
      tree_(command_pid, [this](const TreeWatch::Finding& finding) { add(finding); }) {}

void Unrecorded::examine_command() {
  PathBuffer buffer;
  const ProgramFile file(AT_FDCWD, search_path(command_[0].c_str(), std::getenv("PATH"), buffer));
  if (const Linking linking = file.linking();
      linking != Linking::kOrdinary && linking != Linking::kOtherLoader)
    examine_program(linking, std::string(file.real_path(buffer)));
}

bool Unrecorded::take_notes() {
  for (int count = 0; count < 64; ++count) {
    std::array<char, 1 + wire::kMaxNoteBytes> note{};
    // With room for nothing else, the kernel closes any descriptor that comes along.
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    iovec data{note.data(), note.size()};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t size = recvmsg(notes_.get(), &message, 0);
    if (size < 0) return false;
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (size < 2 || header == nullptr || header->cmsg_type != SCM_CREDENTIALS) continue;
    ucred sender{};
    std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    if (sender.uid != getuid()) continue;
    const std::string text(&note[1], static_cast<size_t>(size - 1));
    note[0] == wire::kGapNote ? add_gap(text) : examine_program(static_cast<Linking>(note[0]), text);
  }
  return true;
}

// Most such programs, like ldconfig and sudo, have nothing to do with devices.
void Unrecorded::examine_program(Linking linking, const std::string& path) {
  if (programs_.size() == kMaxPrograms) programs_.clear();
  const auto [program, is_new] = programs_.try_emplace(path);
  const std::string_view runtime = is_new ? runtime_named_in_file(path) : "";
  if (runtime.empty()) return;
  program->second = true;
  add_gap(fmt::format("{} may use {} and is not recorded: {}", shown_command({path}), runtime,
                      why_unloadable(linking)));
}

void Unrecorded::add(const TreeWatch::Finding& finding) {
  if (finding.reason.empty()) {
    return add_gap(
        fmt::format("{} starts programs out of gputap's reach, and any work that they do may be missing",
                    std::filesystem::path(finding.command[0]).filename().native()));
  }
  if (const auto program = programs_.find(finding.program); program == programs_.end() || !program->second)
    add_gap(fmt::format("`{}` {}", shown_command(finding.command), finding.reason));
}

void Unrecorded::add_gap(const std::string& text) {
  if (gaps_.size() > kMaxGaps || !gaps_.insert(text).second) return;
  out_.add_gap(0, gaps_.size() > kMaxGaps ? "more processes are not recorded than are named here" : text);
}

void Unrecorded::finish() {
  for (int batch = 0; batch < 64 && take_notes();) ++batch;
  tree_.finish();
  if (out_.totals().processes == 0 && is_launcher(std::filesystem::path(command_[0]).filename().native()))
    add({.command = command_});
}

void tell_outer_recorder() {
  wire::send_note(environment_value(wire::kSocketVariable), wire::kGapNote,
                  fmt::format("the work under `{}` is recorded elsewhere, by that gputap",
                              shown_command(command_line_of(getpid()))));
}

}  // namespace gputap::record
