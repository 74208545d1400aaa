#include "counters/tags.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/words.h"
#include "counters/expression.h"
#include "counters/text_file.h"

namespace gputap::counters {
namespace {

constexpr std::string_view kInclude = "#include";
constexpr size_t kMaxIncludes = 64;

struct Gathered {
  std::vector<Tag> tags;
  std::set<std::filesystem::path> files;
};

// NOLINTBEGIN(misc-no-recursion): bounded by kMaxIncludes
class TagReader {
 public:
  TagReader(const std::string& path, std::string_view text, Gathered& all)
      : path_(path), rest_(text), all_(all) {}

  void read() {
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      if (take(kInclude)) {
        include();
      } else if (take("#")) {
        until("\n");
      } else if (take("<!--")) {
        advance(rest_.find("-->"));
        take("-->");
      } else if (take("<?")) {
        until(">");
        take(">");
      } else {
        all_.tags.push_back(tag());
      }
    }
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw UsageError(file_and_line(path_, line_) + ": " + problem);
  }

  std::string_view advance(size_t count) {
    const std::string_view passed = rest_.substr(0, count);
    rest_.remove_prefix(passed.size());
    line_ += static_cast<size_t>(std::count(passed.begin(), passed.end(), '\n'));
    return passed;
  }

  std::string_view until(std::string_view stops) { return advance(rest_.find_first_of(stops)); }
  void skip_blanks() { advance(rest_.find_first_not_of(kBlanks)); }
  bool take(std::string_view start) { return rest_.starts_with(start) && !advance(start.size()).empty(); }

  std::string value() {
    skip_blanks();
    for (const std::string_view quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      std::string quoted(until(quote));
      if (!take(quote)) fail("a quote is not closed");
      return quoted;
    }
    const std::string_view bare = rest_.substr(0, rest_.find_first_of(" \t\n>"));
    // The slash of <metric event=4/> is not part of the value.
    return std::string(
        advance(bare.size() - (bare.ends_with('/') && rest_.substr(bare.size()).starts_with('>') ? 1 : 0)));
  }

  Tag tag() {
    Tag tag{.origin = file_and_line(path_, line_)};
    if (!take("<")) fail("expected a tag such as <metric>");
    tag.closes = take("/");
    tag.opens = !tag.closes;
    tag.name = lower_case(until(" \t\n/>"));
    for (skip_blanks(); !take(">"); skip_blanks()) {
      if (rest_.empty() || rest_.starts_with('<')) fail("<" + tag.name + " has no \">\"");
      if (take("/")) {
        tag.closes = true;
      } else if (take("#")) {
        until("\n");
      } else {
        const std::string key = lower_case(until(" \t\n=>"));
        skip_blanks();
        if (!take("=")) fail("expected \"=\" after " + key + "; a value with blanks needs quotes");
        tag.attributes[key] = value();
      }
    }
    return tag;
  }

  void include() {
    const std::filesystem::path path =
        (std::filesystem::path(path_).parent_path() / value()).lexically_normal();
    if (!all_.files.insert(path).second) return;
    if (all_.files.size() > kMaxIncludes) fail("more than 64 files are included");
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
      fail("there is no file " + path.string() + " to include");
    TagReader(path, read_text_file(path), all_).read();
  }

  const std::string& path_;
  std::string_view rest_;
  Gathered& all_;
  size_t line_ = 1;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool has_tags(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view start = trimmed(line);
    if (start.starts_with(kInclude) || start.starts_with('<')) return true;
    if (!start.empty() && !start.starts_with('#')) break;
  }
  return false;
}

std::vector<Tag> read_tags(const std::string& path, std::string_view text) {
  Gathered all{.files = {std::filesystem::path(path).lexically_normal()}};
  TagReader(path, text, all).read();
  return std::move(all.tags);
}

}  // namespace gputap::counters
