#include "store/secrets.h"

#include <algorithm>
#include <utility>

#include "base/shell_words.h"
#include "base/words.h"
#include "store/secret_signs.h"

namespace gputap::store {
namespace {

// Each level of `sh -c` triples the quotes and backslashes that stand for one quote.
constexpr size_t kMaxQuoteBytes = 128;

constexpr bool is_quoting(char letter) { return letter == '"' || letter == '\'' || letter == '\\'; }
constexpr bool is_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\n' || letter == '\r';
}
bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// As for `sh -c` and `bash -lc`.
bool comes_before_script(std::string_view word) {
  return (word.size() <= 5 && word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')) ||
         word == "--wrap" || word == "--command" || word == "--cmd";
}

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-' && !is_ascii_digit(word[1]); }

// What ends a value in a URL's query, in a list, and in a script. `opening` is the sign before its name.
std::string_view stops_after(char opening, bool is_spaced) {
  if (!is_spaced && is_one_of(opening, "?&")) return "&#";
  return is_spaced || opening == ',' ? ",;}])" : ";&|)";
}

// One pass over one text. It looks ahead by a bounded stretch to judge a value, and further only to mask it.
class Masker {
 public:
  Masker(std::string_view text, bool is_command)
      : text_(text), is_command_(is_command), is_json_(text.starts_with("{\"") || text.starts_with("[\"")) {}

  // For one argument of a command, in which a blank is no end of a value unless the argument is a script.
  void follow(std::string_view previous) {
    if (comes_before_script(previous)) return;
    lead_end_ = std::min(text_.find_first_of(" \t\n\"'?&;,{([/"), text_.size());
    first_blank_ = std::min(text_.find(' '), text_.size());
    is_argument_ = true;
    if (previous.ends_with(':')) previous.remove_suffix(1);
    if (std::ranges::all_of(previous, is_name_letter)) after_blank(previous, 0, text_.size());
  }

  std::optional<std::string> run() {
    for (size_t at = copied_; at < text_.size(); at = std::max(at, copied_)) {
      if (is_name_letter(text_[at])) {
        at = read_word(at);
      } else if (text_[at++] == ':' && text_.substr(at).starts_with("//")) {
        read_authority(at += 2);
      }
    }
    if (!has_masked_) return std::nullopt;
    return out_.append(text_.substr(copied_));
  }

 private:
  // How a value is written.
  struct Setting {
    // What ends it beside a blank, where it has no quotes.
    std::string_view stops;
    // Where it is known to end.
    size_t end = 0;
    // A quote before the name, so that the value lasts until the next.
    std::string_view enclosing;
    // The quotes of a JSON key, which a masked number needs too.
    std::string_view key_quote;
  };

  char at(size_t place) const { return place < text_.size() ? text_[place] : '\0'; }

  size_t past_blanks(size_t place) const {
    const size_t limit = std::min(place + kMaxQuoteBytes, text_.size());
    while (place < limit && is_blank(text_[place])) ++place;
    return place;
  }

  std::string_view quote_at(size_t place) const {
    size_t size = 0;
    for (bool is_escaped = false; size < kMaxQuoteBytes && is_quoting(at(place + size)); ++size) {
      if (is_json_ && !is_escaped && text_[place + size] == '"') {
        size = std::max<size_t>(size, 1);
        break;
      }
      is_escaped = !is_escaped && text_[place + size] == '\\';
    }
    while (size != 0 && text_[place + size - 1] == '\\') --size;
    return text_.substr(std::min(place, text_.size()), size);
  }

  std::string_view quote_before(size_t place) const {
    size_t begin = place;
    while (begin != 0 && place - begin < kMaxQuoteBytes && is_quoting(text_[begin - 1])) --begin;
    return quote_at(begin).substr(0, place - begin);
  }

  void mask(size_t begin, size_t end, std::string_view quote = {}) {
    const std::string_view value = text_.substr(begin, end - begin);
    if (value.empty() || value == kMask) return;
    out_.append(text_.substr(copied_, begin - copied_)).append(quote).append(kMask).append(quote);
    copied_ = end;
    has_masked_ = true;
  }

  size_t read_word(size_t begin) {
    size_t end = begin;
    while (is_name_letter(at(end))) {
      if (const size_t size = size_of_known_token(text_.substr(end), is_command_); size != 0) {
        mask(end, end + size);
        return end + size;
      }
      while (is_ascii_alnum(at(end))) ++end;
      while (is_name_letter(at(end)) && !is_ascii_alnum(at(end))) ++end;
    }
    read_value_of(begin, end);
    previous_word_ = text_.substr(begin, end - begin);
    return end;
  }

  // Takes NAME=VALUE, NAME: VALUE, "NAME": VALUE, --NAME VALUE, ["--NAME", VALUE] and ["NAME"] = VALUE.
  void read_value_of(size_t begin, size_t end) {
    const std::string_view name = text_.substr(begin, end - begin);
    const std::string_view key_quote = quote_at(end);
    size_t sign = end + key_quote.size();
    if (!key_quote.empty() && at(sign) == ']') ++sign;
    const bool has_blank = is_blank(at(sign));
    sign = past_blanks(sign);
    if ((at(sign) == '=' || at(sign) == ':') && at(sign + 1) != at(sign)) {
      after_sign(begin, name, key_quote, sign);
    } else if (at(sign) == ',' && !key_quote.empty() && is_flag(name)) {
      // Not where it is the value of a key, and the next key follows.
      const size_t opening = begin - quote_before(begin).size();
      const bool is_item =
          opening != begin && !contains(text_.substr(opening - std::min<size_t>(opening, 2), 2), ":");
      if (is_item && !quote_at(past_blanks(sign + 1)).empty()) after_blank(name, past_blanks(sign + 1), 0);
    } else if (has_blank && (key_quote.empty() || is_flag(name))) {
      // A script's line can go on in the next.
      after_blank(name, at(sign) == '\\' && at(sign + 1) == '\n' ? past_blanks(sign + 1) : sign, 0);
    }
  }

  // As against a label, such as a range's "token: hello" or an image's "auth:latest".
  bool is_setting(std::string_view name, size_t sign) const {
    if (text_[sign] == ':') return is_command_ && is_blank(at(sign + 1));
    return is_command_ || is_flag(name) || std::ranges::none_of(name, is_ascii_lower);
  }

  void after_sign(size_t begin, std::string_view name, std::string_view key_quote, size_t sign) {
    if (name == "--user") return read_login(sign + 1);
    Secrecy secrecy = secrecy_of_name(name);
    if (secrecy == Secrecy::kNone) return;
    const bool is_colon = text_[sign] == ':';
    const bool is_spaced = is_colon || !key_quote.empty() || is_blank(text_[sign - 1]);
    const bool is_in_query = !is_colon && begin != 0 && is_one_of(text_[begin - 1], "?&");
    // A URL's scheme, or a volume such as secrets:/run/secrets.
    if (is_colon && at(sign + 1) == '/') return;
    if (secrecy == Secrecy::kPossible && is_in_query) {
      secrecy = Secrecy::kLikely;
    } else if (secrecy != Secrecy::kSure && key_quote.empty() && !is_in_query && !is_setting(name, sign)) {
      secrecy = secrecy == Secrecy::kLikely ? Secrecy::kPossible : Secrecy::kNone;
    }

    Setting setting{stops_after(begin != 0 ? text_[begin - 1] : ' ', is_spaced)};
    // A token has no blank, so in `ssh host 'HF_TOKEN=... app'` a command follows it.
    const bool is_one_word = !is_colon && (name.ends_with("TOKEN") || name.ends_with("KEY"));
    if (is_colon) setting.key_quote = key_quote;
    if (is_argument_ && sign < lead_end_) {
      setting.end = is_one_word ? first_blank_ : text_.size();
    } else if (key_quote.empty() && !is_one_word && !comes_before_script(previous_word_)) {
      setting.enclosing = quote_before(begin);
    }
    read_value(secrecy, past_scheme(is_spaced ? past_blanks(sign + 1) : sign + 1), setting);
  }

  // `end` is 0 where it is not known.
  void after_blank(std::string_view name, size_t begin, size_t end) {
    if (name == "-u" || name == "--user" || name == "--proxy-user") return read_login(begin);
    const Setting setting{";&|)", end};
    if (equal_but_for_case(name, "bearer"))
      return read_value(is_command_ ? Secrecy::kLikely : Secrecy::kPossible, begin, setting);
    // As in `wandb login VALUE`.
    if (name == "login" && is_command_) return read_value(Secrecy::kPossible, begin, setting);
    const bool is_next_a_flag = at(begin) == '-' && (at(begin + 1) == '-' || !is_name_letter(at(begin + 2)));
    if (is_next_a_flag || (!is_flag(name) && !is_command_)) return;
    const Secrecy secrecy = secrecy_of_name(name);
    if (secrecy == Secrecy::kNone) return;
    if (is_flag(name) && !is_switch_name(name)) return read_value(secrecy, begin, setting);
    // As in `aws configure set aws_secret_access_key VALUE`.
    if (secrecy == Secrecy::kSure) read_value(Secrecy::kPossible, begin, setting);
  }

  size_t past_scheme(size_t place) const {
    for (const std::string_view scheme : {"Bearer ", "Basic ", "Token ", "Digest ", "ApiKey ", "Key "}) {
      if (equal_but_for_case(text_.substr(place, scheme.size()), scheme))
        return past_blanks(place + scheme.size());
    }
    return place;
  }

  void read_value(Secrecy secrecy, size_t begin, Setting setting) {
    if (begin >= text_.size()) return;
    if (setting.end == 0) {
      if (std::string_view quote = quote_at(begin); !quote.empty()) {
        const bool is_like_key = !setting.key_quote.empty() && quote.starts_with(setting.key_quote);
        if (is_like_key) quote = setting.key_quote;
        // It closes something, or the value is empty.
        const char next = at(begin += quote.size());
        if (!is_like_key && (next == '\0' || is_blank(next) || is_one_of(next, ",:}])"))) return;
        setting = {.enclosing = quote};
      } else if (at(begin) == '[' && secrecy == Secrecy::kSure && is_quoting(at(past_blanks(begin + 1)))) {
        return read_list(past_blanks(begin + 1), setting.key_quote);
      } else if (is_one_of(at(begin), "[{") && !setting.key_quote.empty()) {
        return;
      }
      // The name of a variable, for the shell to fill in.
      if (at(begin) == '$' && is_reference(begin + 1)) return;
    }
    const std::string_view judged =
        text_.substr(begin, end_of_value(begin, begin + kJudgedBytes, setting) - begin);
    if (judged.starts_with(kMask) || !is_secret_value(secrecy, judged)) return;
    // JSON's numbers are counts far more often than tokens.
    if (!setting.key_quote.empty() && secrecy != Secrecy::kSure && is_ascii_digit(judged[0])) return;
    mask(begin, end_of_value(begin, text_.size(), setting), setting.key_quote);
  }

  void read_list(size_t place, std::string_view key_quote) {
    for (std::string_view quote; !(quote = quote_at(place)).empty(); place = past_blanks(place + 1)) {
      const size_t begin = place + quote.size();
      if ((quote != key_quote && is_one_of(at(begin), ",]}")) || text_.substr(begin).starts_with(kMask))
        return;
      const size_t end = end_of_value(begin, text_.size(), {.enclosing = quote});
      mask(begin, end);
      if (at(place = past_blanks(end + quote.size())) != ',') return;
    }
  }

  bool is_reference(size_t place) const {
    if (at(place) == '(' || at(place) == '{') return true;
    const size_t begin = place;
    while (place - begin < kJudgedBytes && (is_ascii_upper(at(place)) || at(place) == '_')) ++place;
    return place != begin && !is_ascii_alnum(at(place));
  }

  size_t end_of_value(size_t place, size_t limit, const Setting& setting) const {
    limit = std::min(limit, text_.size());
    if (setting.end != 0) return std::min(setting.end, limit);
    while (place < limit) {
      const char letter = text_[place];
      if (is_json_ && letter == '"') break;
      if (setting.enclosing.empty() && (is_blank(letter) || is_one_of(letter, setting.stops))) break;
      // A quote that a letter follows is inside the value, as in 'it'\''s'.
      const std::string_view quote = quote_at(place);
      const bool may_close = setting.enclosing.empty() ? !quote.empty() && !quote.starts_with("\\\\")
                                                       : quote.starts_with(setting.enclosing);
      if (may_close && !is_ascii_alnum(at(place + quote.size()))) break;
      place += letter == '\\' ? 2 : 1;
    }
    return std::min(place, limit);
  }

  // USER:PASSWORD, as curl takes it. Docker has USER:GROUP there, as numbers.
  void read_login(size_t begin) {
    const std::string_view quote = quote_at(begin);
    size_t colon = begin += quote.size();
    while (colon - begin < kJudgedBytes && (is_name_letter(at(colon)) || at(colon) == '@')) ++colon;
    if (!is_command_ || at(colon) != ':' || at(colon + 1) == '/' || at(colon + 1) == ':') return;
    read_value(Secrecy::kLikely, colon + 1, {";&|)", is_argument_ && begin == 0 ? text_.size() : 0, quote});
  }

  // What follows a URL's "://". People leave out the escapes, so a password can hold any sign.
  void read_authority(size_t begin) {
    size_t colon = 0;
    size_t sign = 0;
    for (size_t place = begin; place < text_.size(); ++place) {
      const char letter = text_[place];
      if (is_blank(letter) || letter == '"' || text_.substr(place).starts_with("://")) break;
      if (letter == '@') sign = place;
      if (letter == ':' && colon == 0) colon = place;
      if (is_one_of(letter, "/?#[,") && (colon == 0 || sign > colon)) break;
      // After a port comes the path.
      if (colon != 0 && is_one_of(letter, "/?,;") && place - colon <= 6 &&
          whole_number<uint16_t>(text_.substr(colon + 1, place - colon - 1)))
        break;
    }
    // The second is an image's digest.
    if (sign == 0 || text_.substr(sign).starts_with("@sha256:")) return;
    if (colon != 0 && colon < sign) {
      const std::string_view user = text_.substr(begin, colon - begin);
      if (looks_random(user) || size_of_known_token(user, is_command_) != 0) mask(begin, colon);
      mask(colon + 1, sign);
    } else if (looks_random(text_.substr(begin, sign - begin))) {
      mask(begin, sign);
    }
  }

  std::string_view text_;
  bool is_command_;
  // Then nothing that is masked holds a bare double quote.
  bool is_json_;
  bool is_argument_ = false;
  // Of the start of an argument that is only names and signs, as in --env=PASSWORD=.
  size_t lead_end_ = 0;
  size_t first_blank_ = 0;
  std::string_view previous_word_;

  std::string out_;
  size_t copied_ = 0;
  bool has_masked_ = false;
};

}  // namespace

std::vector<std::string> masked_arguments(const std::vector<std::string>& arguments) {
  std::vector<std::string> masked;
  std::string_view previous;
  for (const std::string& argument : arguments) {
    Masker masker(argument, true);
    masker.follow(std::exchange(previous, argument));
    masked.push_back(masker.run().value_or(argument));
  }
  return masked;
}

std::optional<std::string> masked_command(std::string_view command) {
  const std::optional<std::vector<std::string>> arguments = unquote_command(command);
  if (!arguments) return Masker(command, true).run();
  const std::vector<std::string> masked = masked_arguments(*arguments);
  if (masked == *arguments) return std::nullopt;
  return quote_command(masked);
}

std::optional<std::string> masked_text(std::string_view text) { return Masker(text, false).run(); }

}  // namespace gputap::store
