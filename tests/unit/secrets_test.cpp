#include "store/secrets.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/shell_words.h"
#include "fuzz/targets.h"
#include "record/proc.h"
#include "schema/wire.h"
#include "store/trace_writer.h"
#include "unit/memory_file.h"
#include "unit/property.h"

namespace gputap::test {
namespace {

std::string with_each(std::string text, std::string_view sign, std::string_view value) {
  for (size_t at = 0; (at = text.find(sign, at)) != std::string::npos; at += value.size())
    text.replace(at, sign.size(), value);
  return text;
}

// Each has § where the secret stands.
constexpr auto kCommandsWithSecret = std::to_array<std::string_view>({
    "app --api-key=§ --n 5",
    "app --token § --n 5",
    "app -password § x",
    "app --hf_token § --wandb-api-key §",
    "ssh host 'HF_TOKEN=§ app --options a=1,token=§,b=2'",
    "app --clientSecret=§",
    "env HF_TOKEN=§ PGPASSWORD=§ DB_PASS=§ OPENROUTER_KEY=§ GITHUB_PAT=§ app",
    "env AWS_SECRET_ACCESS_KEY=§ SECRET_KEY_BASE=§ API_KEY_2=§ app",
    "docker run --env=MYSQL_PWD=§ image",
    "java -Dspring.datasource.password=§ -Dtoken=§ Main",
    "app +model.token=§ model.layers=2",
    "curl -H 'Authorization: Bearer §' -H 'x-api-key: §' -u alice:§ url",
    "curl -H Authorization:§ --user=alice:§",
    R"(app --config '{"lr": 0.1, "api_key": "§", "auth": {"token":"§"}, "api_keys": ["§", "§"]}')",
    "app --db postgres://u:§@db:5432/x redis://:§@cache",
    "app 'https://host/x?a=1&access_token=§&sig=§&key=§#top'",
    "app 'Server=db;Uid=u;Pwd=§;Timeout=3'",
    "sh -c 'HF_TOKEN=§ app --n 5 --token §; other --password=\"§\" && third'",
    R"(sh -c 'app --password '\''§'\'' --n 5')",
    R"(bash -lc 'ssh h "app --cfg {\"secret\": \"§\"} --n 5"')",
    R"(sh -c 'curl -H "Authorization: Basic §" url')",
    R"(python -c 'login(token="§"); environ["HF_TOKEN"] = "§"; run(["app", "--api-key", "§"])')",
    // As other profilers and setproctitle join arguments.
    R"(app --password "§" --config {"token": "§"})",
    // It was cut short.
    "sh -c 'app --token §",
});

TEST(Secrets, AreMaskedByTheirNameAndNothingElseIs) {
  for (const std::string_view shape : kCommandsWithSecret) {
    EXPECT_EQ(store::masked_command(with_each(std::string(shape), "§", "hunter")).value_or("(the same)"),
              with_each(std::string(shape), "§", store::kMask));
  }
}

TEST(Secrets, AreMaskedByTheirPrefixInAnyText) {
  const std::string body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7";
  for (const std::string& token :
       {"hf_" + body, "sk-proj-" + body + "_x-y", "ghp_" + body, "github_pat_11AB_" + body, "glpat-" + body,
        "xoxb-1234-5678-" + body, "AKIA" + std::string(16, 'Q'), "eyJhbGciOiJ9.eyJzdWIiOjF9." + body}) {
    EXPECT_EQ(store::masked_command("app " + token + " x"), "app REDACTED x");
    EXPECT_EQ(store::masked_text("login(" + token + ")"), "login(REDACTED)");
    EXPECT_EQ(store::masked_text("https://" + token + "@host/x"), "https://REDACTED@host/x");
  }
  EXPECT_EQ(store::masked_command("wandb login " + body), "wandb login REDACTED");
  EXPECT_EQ(store::masked_text("-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC"),
            "-----REDACTED-----END EC");
}

TEST(Secrets, WhatTellsRunsApartStays) {
  for (const std::string_view command : {
           "app --max-tokens 512 --tokenizer gpt2 --num_key_value_heads 8 --max_new_tokens=64 MAX_TOKEN=99",
           "app --eos-token '</s>' --pad_token=pad --token-budget 4096 --token_type_ids ids --tokens 100",
           "app --model hf_DistilBert hf_T5_large sk-learn --key loss --cache-key 3fa9c0d1e2b34f56 --monkey "
           "x",
           "app --use-auth-token train.py --use_auth_token=True --password-file /run/pw --token --verbose",
           "app --pass forward --passes 3 --bypass cache --author me --keys a,b --path /a/token/b --signal "
           "TERM",
           "env TOKENIZERS_PARALLELISM=false PWD=/work SSH_AUTH_SOCK=/tmp/s python -u train.py",
           "docker run -u 1000:1000 -e HF_TOKEN -v secrets:/run/secrets docker://os:22.04@sha256:ab "
           "auth:latest",
           "app http://host:8080/a@b ssh://git@host/repo tcp://10.0.0.1:29500",
           "sh -c 'app --token $HF_TOKEN --api-key \"${KEY}\" --password $(cat file)'",
           R"(app '{"max_tokens": 5, "token": 17, "password": "", "key": "x", "secret": null}')",
       })
    EXPECT_EQ(store::masked_command(command).value_or(""), "") << command;
  for (const std::string_view name :
       {"void secret::token<key::Pass, 4>(float*)", "_ZN2hf_16paged_attentionEv", "hf_rmsnormbackwardkernel",
        "decode token=17", "token: hello", "auth: login", "key=request-3fa9c0d1e2b34f56", "pass=forward",
        "secrets.py(12): get_token", "file:///lib/libx.so#offset=4096&size=12"})
    EXPECT_EQ(store::masked_text(name).value_or(""), "") << name;
}

TEST(Secrets, AnArgumentIsMaskedWholeWhateverItHolds) {
  check_property([](const std::string& rest) {
    const std::string value = "x" + rest;
    const std::vector<std::string> command{"app", "--password", value, "--api-key=" + value, "--n", "5"};
    const std::string expected = "app --password REDACTED --api-key=REDACTED --n 5";
    RC_ASSERT(record::stored_command(command) == expected);
    RC_ASSERT(store::masked_command(quote_command(command)).value_or("") == expected);
  });
}

TEST(Secrets, NoneSurvivesAnyDepthOfShells) {
  check_property([] {
    const std::string secret =
        "Z" + *rc::gen::container<std::string>(9, rc::gen::elementOf(std::string("ZZZ0189+/=_%!-"))) + "Z";
    std::string command = with_each(std::string(*rc::gen::elementOf(kCommandsWithSecret)), "§", secret);
    for (int depth = *rc::gen::inRange(0, 3); depth > 0; --depth)
      command = quote_command({"sh", "-c", command});
    const std::string masked = store::masked_command(command).value_or(command);
    RC_ASSERT(masked.find('Z') == std::string::npos);
    RC_ASSERT(!store::masked_command(masked));
    RC_ASSERT(!store::masked_text(masked));
  });
}

TEST(Secrets, JsonStaysValid) {
  const auto text = rc::gen::map(rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
                                     "password", "token", "--secret", "=", ":", " ", "\"", "'", "\\", "x",
                                     "7", ",", "a://u:", "@", "[")),
                                 [](const std::vector<std::string>& parts) {
                                   return std::accumulate(parts.begin(), parts.end(), std::string());
                                 });
  check_property([&] {
    for (int round = 0; round < 20; ++round) {
      const nlohmann::json details{{"a", *rc::gen::resize(8, text)},
                                   {"password", *rc::gen::resize(8, text)},
                                   {"secret", 123},
                                   {"secrets", nlohmann::json::array({*rc::gen::resize(4, text), "x"})},
                                   {"z", 1}};
      const std::string masked = store::masked_text(details.dump()).value_or("");
      RC_LOG() << details.dump() << '\n' << masked << '\n';
      RC_ASSERT(nlohmann::json::parse(masked).at("z") == 1);
    }
  });
}

// Were any of these quadratic, it would take minutes.
TEST(Secrets, TextsThatAreAllFalseStartsEnd) {
  for (const std::string_view part : {"sk-", "key=", "--pass 1 ", "a://", "a://b:", "\\", "'", "token=\"",
                                      "eyJ", "BEGIN PRIVATE KEY\"", "secret=['", " ", "-u a:", "a"}) {
    std::string text;
    while (text.size() < 1 << 19) text += part;
    text += "\" ' --password hunter2";
    EXPECT_THAT(store::masked_command("\t" + text).value_or(text), testing::Not(testing::EndsWith("hunter2")))
        << part;
  }
}

TEST(Secrets, SurviveSeededMutations) {
  check_property([] {
    std::string input(*rc::gen::elementOf(kCommandsWithSecret));
    input[*rc::gen::inRange<size_t>(0, input.size())] = *rc::gen::arbitrary<char>();
    fuzz::secrets(input.substr(0, *rc::gen::inRange<size_t>(0, input.size() + 1)));
  });
}

TEST(Secrets, ACommandIsCutAfterItIsMasked) {
  const std::string stored =
      record::stored_command({std::string(wire::kMaxTextBytes - 16, 'a'), "db://u:hunter2hunter2@host"});
  EXPECT_THAT(stored, testing::EndsWith(" db://u:REDACTED"));
}

TEST(Secrets, AReaderGetsThemMaskedAndRawBytesAsTheyAre) {
  const MemoryFile memory;
  store::TraceWriter trace(memory.open());
  trace.add(gputap::Run{.command = trace.intern("app token=abc")});
  trace.add(Property{1, trace.intern("HF_TOKEN"), trace.intern("abc")});
  trace.add(Attachment{.packed = trace.intern("( password=abc")});
  trace.finish({});
  store::TraceFile file = memory.open_trace();
  EXPECT_EQ(file.text(read_all<gputap::Run>(file).at(0).command), "app token=REDACTED");
  EXPECT_EQ(file.text(read_all<Property>(file).at(0).value), "REDACTED");
  EXPECT_EQ(file.text(read_all<Attachment>(file).at(0).packed), "( password=abc");
}

}  // namespace
}  // namespace gputap::test
