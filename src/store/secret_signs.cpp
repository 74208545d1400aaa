#include "store/secret_signs.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/words.h"

namespace gputap::store {
namespace {

struct Noun {
  std::string_view text;
  Secrecy alone;
  // After a word that is in none of the lists below.
  Secrecy qualified;
};

constexpr auto kNouns = [] {
  using enum Secrecy;
  return std::to_array<Noun>(
      {{"password", kSure, kSure},      {"passwords", kSure, kSure},        {"passwd", kSure, kSure},
       {"passphrase", kSure, kSure},    {"secret", kSure, kSure},           {"secrets", kSure, kSure},
       {"credential", kSure, kSure},    {"credentials", kSure, kSure},      {"creds", kSure, kSure},
       {"authorization", kSure, kSure}, {"cookie", kSure, kSure},           {"token", kLikely, kLikely},
       {"auth", kLikely, kLikely},      {"jwt", kLikely, kLikely},          {"pwd", kLikely, kLikely},
       {"pw", kLikely, kPossible},      {"pass", kLikely, kPossible},       {"key", kPossible, kPossible},
       {"keys", kNone, kNone},          {"tokens", kNone, kNone},           {"pat", kPossible, kPossible},
       {"sig", kPossible, kPossible},   {"signature", kPossible, kPossible}});
}();

// Each list has a blank before and after every word.
constexpr std::string_view kSecretQualifiers =
    " access account admin anthropic api app auth aws azure bearer bot client comet db deploy encryption gh "
    "github"
    " gitlab hf hub huggingface licence license login master mysql neptune ngc oauth openai private proxy "
    "redis"
    " refresh registry root sas secret security service session shared signing slack smtp ssh subscription "
    "user"
    " vault wandb ";
// Of a tokenizer's tokens, and of a table's keys or a model's passes.
constexpr std::string_view kTextQualifiers =
    " audio bos by class cls drop end eod eom eos eot first image initializer last mask max min next num pad"
    " padding per placeholder sep special start stop text think to top unk video ";
constexpr std::string_view kDataQualifiers =
    " audio backward cache column config data dataset first forward group image index input json label last"
    " metric model multi output partition primary prompt public run single sort target text ";
// As a name's last word, they say that it is about a secret and does not hold one.
constexpr std::string_view kDescribingWords =
    " count dir endpoint env file folder header id ids len length method mode name path provider size sock "
    "source"
    " stdin timeout ttl type uri url var version ";
constexpr std::string_view kSwitchWords =
    " allow ask disable enable no prompt require show skip use with without ";
constexpr std::string_view kPlainValues = " false no none null off on true yes ";
constexpr std::string_view kCommonValues = " all auto backward basic both bwd default forward fwd ";

bool is_listed(std::string_view list, std::string_view word) {
  for (size_t at = 0; !word.empty() && (at = list.find(word, at + 1)) != std::string_view::npos;) {
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

// Most names stop here, before anything is allocated.
bool may_hold_noun(std::string_view name) {
  std::array<char, kJudgedBytes> letters{};
  std::ranges::transform(name, letters.begin(),
                         [](char letter) { return is_ascii_upper(letter) ? letter - 'A' + 'a' : letter; });
  const std::string_view lowered(letters.data(), name.size());
  constexpr std::array<std::string_view, 11> kStems{"pass",  "pw",  "secret", "cred", "auth", "cookie",
                                                    "token", "jwt", "key",    "pat",  "sig"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return contains(lowered, stem); });
}

// In lower case, and without digits: apiKey2 and API_KEY both give "api" and "key".
std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  char previous = 0;
  for (const char letter : name) {
    if (is_ascii_lower(letter) || is_ascii_upper(letter)) {
      if (!is_ascii_upper(previous) && (!is_ascii_lower(previous) || is_ascii_upper(letter)))
        words.emplace_back();
      words.back() += lower_case(letter);
    }
    previous = letter;
  }
  return words;
}

Secrecy secrecy_of_word(std::string_view previous, std::string_view word, bool is_variable) {
  const auto* noun =
      std::ranges::find_if(kNouns, [&](const Noun& each) { return word.ends_with(each.text); });
  if (noun == kNouns.end()) return Secrecy::kNone;
  if (noun->alone == Secrecy::kSure) return Secrecy::kSure;
  const bool is_joined = word != noun->text;
  const std::string_view qualifier = is_joined ? word.substr(0, word.size() - noun->text.size()) : previous;
  if (qualifier.empty()) return noun->alone;
  // In --shared-tokens 512 they are counted.
  if (is_listed(kSecretQualifiers, qualifier))
    return noun->text == "tokens" ? Secrecy::kLikely : Secrecy::kSure;
  if (noun->alone == Secrecy::kNone ||
      is_listed(noun->qualified == Secrecy::kPossible ? kDataQualifiers : kTextQualifiers, qualifier))
    return Secrecy::kNone;
  if (is_joined) return noun->text == "token" ? Secrecy::kLikely : Secrecy::kPossible;
  return is_variable ? Secrecy::kLikely : noun->qualified;
}

struct TokenPrefix {
  std::string_view text;
  // What the rest can hold beside letters and digits.
  std::string_view signs;
  // The least letters and digits in a row, in a command and in a name.
  uint8_t least_in_command;
  uint8_t least_in_name;
};

// Short prefixes also begin ordinary names, such as hf_DistilBert and sk-learn.
constexpr auto kTokenPrefixes = std::to_array<TokenPrefix>({
    {"hf_", "", 16, 24},      {"sk-", "-_", 10, 16},     {"sk_live_", "", 4, 4}, {"sk_test_", "", 8, 16},
    {"rk_live_", "", 4, 4},   {"ghp_", "", 4, 16},       {"gho_", "", 8, 16},    {"ghu_", "", 8, 16},
    {"ghs_", "", 8, 16},      {"ghr_", "", 8, 16},       {"gsk_", "", 16, 24},   {"github_pat_", "_", 4, 4},
    {"glpat-", "-_.", 4, 4},  {"glrt-", "-_.", 4, 4},    {"xoxb-", "-", 4, 4},   {"xoxp-", "-", 4, 4},
    {"xoxa-", "-", 4, 4},     {"xoxr-", "-", 4, 4},      {"xoxs-", "-", 4, 4},   {"xoxe-", "-", 4, 4},
    {"xapp-", "-", 8, 8},     {"xai-", "", 24, 24},      {"AKIA", "", 12, 16},   {"ASIA", "", 16, 16},
    {"AIza", "-_", 10, 10},   {"ya29.", "-_.", 10, 10},  {"nvapi-", "-_", 8, 8}, {"npm_", "", 24, 24},
    {"pypi-AgE", "-_", 4, 4}, {"dckr_pat_", "-_", 4, 4}, {"r8_", "", 30, 30},    {"wandb_v1_", "_", 8, 8},
    {"hvs.", "-_", 16, 16},   {"eyJ", "-_.", 8, 8},
});

constexpr auto kStartsToken = [] {
  std::array<bool, 256> starts{};
  for (const TokenPrefix& prefix : kTokenPrefixes) starts[static_cast<unsigned char>(prefix.text[0])] = true;
  starts['B'] = true;
  return starts;
}();

size_t longest_alnum_run(std::string_view text) {
  size_t longest = 0;
  size_t run = 0;
  for (const char letter : text) longest = std::max(longest, run = is_ascii_alnum(letter) ? run + 1 : 0);
  return longest;
}

size_t size_of_private_key(std::string_view text) {
  if (!contains(text.substr(0, 40), " PRIVATE KEY")) return 0;
  size_t size = 0;
  // A double quote ends the JSON string that a key was cut short in.
  while (size < text.size() && text[size] != '"' && !text.substr(size).starts_with("-----END")) ++size;
  return size;
}

}  // namespace

Secrecy secrecy_of_name(std::string_view name) {
  name.remove_prefix(name.size() - std::min(name.size(), kJudgedBytes));
  // The shell's own PWD is a folder.
  if (!may_hold_noun(name) || name == "PWD" || name == "OLDPWD") return Secrecy::kNone;
  if (name == "--token" || name == "TOKEN") return Secrecy::kSure;
  const std::vector<std::string> words = words_of_name(name);
  const bool is_variable = std::ranges::none_of(name, is_ascii_lower);
  const auto secrecy_at = [&](size_t at) {
    return secrecy_of_word(at != 0 ? std::string_view(words[at - 1]) : "", words[at], is_variable);
  };
  Secrecy secrecy = secrecy_at(words.size() - 1);
  if (is_listed(kDescribingWords, words.back())) return secrecy;
  // As in SECRET_KEY_BASE and HF_TOKEN_READ.
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    if (secrecy_at(at) == Secrecy::kSure) secrecy = std::max(secrecy, Secrecy::kLikely);
    if (secrecy_at(at) == Secrecy::kLikely) secrecy = std::max(secrecy, Secrecy::kPossible);
  }
  return secrecy;
}

bool is_switch_name(std::string_view flag) {
  const std::vector<std::string> words = words_of_name(flag.substr(0, kJudgedBytes));
  return !words.empty() && is_listed(kSwitchWords, words[0]);
}

bool looks_random(std::string_view value) {
  size_t run = 0;
  bool has_digit = false;
  bool has_letter = false;
  for (const char letter : value.substr(0, kJudgedBytes)) {
    run = is_ascii_alnum(letter) ? run + 1 : 0;
    has_digit = run != 0 && (has_digit || is_ascii_digit(letter));
    has_letter = run != 0 && (has_letter || !is_ascii_digit(letter));
    if (run >= 20 || (run >= 12 && has_digit && has_letter)) return true;
  }
  return false;
}

bool is_secret_value(Secrecy secrecy, std::string_view value) {
  value = value.substr(0, kJudgedBytes);
  if (secrecy == Secrecy::kNone || value.empty() || is_listed(kPlainValues, lower_case(value))) return false;
  if (secrecy == Secrecy::kSure || looks_random(value)) return true;
  const auto starts = [&](const TokenPrefix& prefix) { return value.starts_with(prefix.text); };
  if (secrecy == Secrecy::kPossible) return std::ranges::any_of(kTokenPrefixes, starts);
  const bool is_short_number =
      value.size() <= 6 && value.find_first_not_of("0123456789.-") == std::string_view::npos;
  return !is_short_number && value[0] != '<' && value[0] != '[' &&
         !is_listed(kCommonValues, lower_case(value));
}

size_t size_of_known_token(std::string_view text, bool is_command) {
  if (text.empty() || !kStartsToken[static_cast<unsigned char>(text[0])]) return 0;
  if (text.starts_with("BEGIN ")) return size_of_private_key(text);
  const auto* prefix = std::ranges::find_if(kTokenPrefixes, [&](const TokenPrefix& each) {
    return each.text[0] == text[0] && text.starts_with(each.text);
  });
  if (prefix == kTokenPrefixes.end()) return 0;
  const auto body_within = [&](size_t most) {
    const std::string_view rest = text.substr(prefix->text.size(), most);
    const auto* end = std::ranges::find_if_not(rest, [&](char letter) {
      return is_ascii_alnum(letter) || prefix->signs.find(letter) != std::string_view::npos;
    });
    return std::string_view(rest.begin(), end);
  };
  const std::string_view judged = body_within(kJudgedBytes);
  if (longest_alnum_run(judged) < (is_command ? prefix->least_in_command : prefix->least_in_name)) return 0;
  // A JSON Web Token has three parts. Without dots it is any JSON in base64.
  if (prefix->text == "eyJ" && judged.size() < kJudgedBytes && !contains(judged, ".")) return 0;
  return prefix->text.size() + body_within(std::string_view::npos).size();
}

}  // namespace gputap::store
