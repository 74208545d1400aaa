#include "cli/main/manual.h"

#include <fmt/core.h>

#include <fstream>
#include <map>
#include <regex>

#include "base/words.h"

namespace gputap::cli {
namespace {

struct Flag {
  std::vector<std::string> names;
  // Empty where it takes none.
  std::string value;
  std::vector<std::string> choices;
  std::string help;
  std::string group;
};

struct Command {
  std::string name;
  std::string help;
  std::string footer;
  std::vector<Flag> flags;
  std::vector<Flag> operands;
};

Flag describe(const CLI::Option& option) {
  Flag flag{.help = option.get_description(), .group = option.get_group()};
  for (const std::string& name : option.get_snames()) flag.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
  if (option.get_positional()) flag.names = {option.get_name()};
  if (option.get_items_expected_max() == 0) return flag;
  const std::string type = option.get_type_name();
  flag.value = type.substr(0, type.find(':'));
  if (std::smatch listed; std::regex_search(type, listed, std::regex(R"(\{(.*)\})"))) {
    const std::string list = listed[1];
    for (const std::string_view choice : split(list, ",")) flag.choices.emplace_back(choice);
    flag.value = CLI::detail::join(flag.choices, "|");
  }
  return flag;
}

std::vector<Command> commands_of(const CLI::App& app) {
  std::vector<Command> commands;
  for (const CLI::App* each :
       app.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); })) {
    Command& command =
        commands.emplace_back(Command{each->get_name(), each->get_description(), each->get_footer()});
    for (const CLI::Option* option : each->get_options())
      (option->get_positional() ? command.operands : command.flags).push_back(describe(*option));
  }
  return commands;
}

std::string replaced(const std::string& text, const char* pattern, const char* with) {
  return std::regex_replace(text, std::regex(pattern), with);
}

// As one line of text, which cannot be taken for a request.
std::string roff(const std::string& text) {
  return "\\&" + replaced(replaced(text, R"(\\)", R"(\e)"), "-", R"(\-)");
}

std::string page_head(const std::string& name, const std::string& help, const std::string& synopsis) {
  return fmt::format(".TH {} 1 \"\" \"gputap {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n", name,
                     GPUTAP_VERSION, name, roff(help), roff(synopsis));
}

std::string command_page(const Command& command) {
  const std::map<std::string, std::string> leftovers{{"record", " [--] COMMAND [ARGUMENT]..."},
                                                     {"report", " [TRACE]..."},
                                                     {"view", " [TRACE]..."},
                                                     {"export", " [TRACE]..."},
                                                     {"query", " SQL [TRACE]..."},
                                                     {"diff", " BEFORE AFTER"}};
  std::string synopsis = "gputap " + command.name + " [OPTION]...";
  if (leftovers.contains(command.name)) synopsis += leftovers.at(command.name);
  for (const Flag& operand : command.operands) synopsis += " [" + operand.names[0] + "]";
  std::string page = page_head("gputap-" + command.name, command.help, synopsis);
  if (!command.footer.empty()) page += ".SH DESCRIPTION\n";
  for (const std::string_view line : split(command.footer, "\n"))
    page += (line.starts_with(' ') ? ".IP\n" : ".PP\n") + roff(std::string(trimmed(line))) + "\n";

  std::vector<Flag> flags = command.operands;
  flags.insert(flags.end(), command.flags.begin(), command.flags.end());
  std::stable_partition(flags.begin(), flags.end(), [](const Flag& flag) { return flag.group == "Options"; });
  page += ".SH OPTIONS\n";
  std::string group = "Options";
  for (const Flag& flag : flags) {
    if (std::exchange(group, flag.group) != flag.group) page += ".SS " + roff(group) + "\n";
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(CLI::detail::join(flag.names, ", ")),
                        roff(flag.names[0].starts_with('-') ? flag.value : ""), roff(flag.help));
  }
  return page + ".SH SEE ALSO\n.BR gputap (1)\n";
}

std::string main_page(const CLI::App& app, const std::vector<Command>& commands) {
  std::string page =
      page_head("gputap", app.get_description(), "gputap COMMAND [OPTION]...") + ".SH COMMANDS\n";
  for (const Command& command : commands)
    page += fmt::format(".TP\n.B {}\n{}\n", command.name, roff(command.help));
  return page +
         ".SH SEE ALSO\nEach command has a page of its own, such as\n.BR gputap\\-record (1).\n"
         "The whole manual is in share/doc/gputap of the installation.\n";
}

// For any of the three shells.
std::string in_quotes(const std::string& text) { return "'" + replaced(text, "'", R"('\'')") + "'"; }

std::string bash_completions(const std::vector<Command>& commands) {
  std::string cases;
  std::string names;
  for (const Command& command : commands) {
    names += command.name + " ";
    std::string all;
    for (const Flag& flag : command.flags) {
      for (const std::string& name : flag.names) {
        all += name + " ";
        if (flag.choices.empty()) continue;
        cases += fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, name,
                             CLI::detail::join(flag.choices, " "));
      }
    }
    cases += fmt::format("    {}:*:-*) words='{}' ;;\n", command.name, all);
  }
  return fmt::format(R"(_gputap() {{
  local words= word=${{COMP_WORDS[COMP_CWORD]}}
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$word in
{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* ]] || words=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _gputap gputap
)",
                     cases, names);
}

std::string zsh_argument(const Flag& flag, const std::string& name) {
  std::string argument = fmt::format("*{}[{}]", name, replaced(flag.help, R"([\[\]:])", R"(\$&)"));
  if (!flag.choices.empty())
    return argument + fmt::format(":value:({})", CLI::detail::join(flag.choices, " "));
  return flag.value.empty() ? argument : argument + ":" + flag.value + ":_files";
}

std::string zsh_completions(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += "  " + in_quotes(command.name + ":" + command.help) + "\n";
    cases += "  " + command.name + ") _arguments -S";
    for (const Flag& flag : command.flags) {
      for (const std::string& name : flag.names) cases += " \\\n    " + in_quotes(zsh_argument(flag, name));
    }
    cases += command.name == "record" ? " '*::command:_normal' ;;\n" : " '*:file:_files' ;;\n";
  }
  // _arguments would hand the -- on, as if it were the command's name.
  return fmt::format(R"(#compdef gputap
local -a names=(
{})
if ((CURRENT == 2)); then _describe command names; return; fi
local -i dashes=$words[(i)--]
if [[ $words[2] == record ]] && ((dashes < CURRENT)); then
  shift dashes words
  ((CURRENT -= dashes))
  _normal
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_completions(const std::vector<Command>& commands) {
  std::string lines;
  for (const Command& command : commands) {
    lines += fmt::format("complete -c gputap -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                         in_quotes(command.help));
    for (const Flag& flag : command.flags) {
      lines += "complete -c gputap -n '__fish_seen_subcommand_from " + command.name + "'";
      for (const std::string& name : flag.names)
        lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (!flag.choices.empty()) lines += fmt::format(" -f -a '{}'", CLI::detail::join(flag.choices, " "));
      lines += (flag.value.empty() ? " -d " : " -r -d ") + in_quotes(flag.help) + "\n";
    }
  }
  return lines;
}

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace

int write_manual(const CLI::App& app, const std::filesystem::path& share) {
  const std::vector<Command> commands = commands_of(app);
  write_file(share / "man/man1/gputap.1", main_page(app, commands));
  for (const Command& command : commands)
    write_file(share / ("man/man1/gputap-" + command.name + ".1"), command_page(command));
  write_file(share / "bash-completion/completions/gputap", bash_completions(commands));
  write_file(share / "zsh/site-functions/_gputap", zsh_completions(commands));
  write_file(share / "fish/vendor_completions.d/gputap.fish", fish_completions(commands));
  return 0;
}

}  // namespace gputap::cli
