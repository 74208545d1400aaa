// The C API's rules, with ROCTX ranges as the records. tests/system/test_api.py runs it on devices.

#include <gmock/gmock.h>
#include <gputap/gputap.h>
#include <gputap/roctx.h>

#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::chrono_literals;

#define ASSERT_OK(call) ASSERT_EQ(call, GPUTAP_SUCCESS) << gputap_last_error()

// A buffer and a started session that collect ranges.
class Collector {
 public:
  explicit Collector(
      gputap_buffer_options_t options = {}, std::function<void()> on_batch = [] {})
      : on_batch_(std::move(on_batch)) {
    options.size = sizeof options;
    options.callback = take;
    options.user = this;
    EXPECT_EQ(gputap_buffer_create(&options, &buffer), GPUTAP_SUCCESS);
    const gputap_filter_t filter{.size = sizeof filter, .kinds = GPUTAP_KIND_RANGE, .buffer = buffer};
    EXPECT_EQ(gputap_session_create(&session), GPUTAP_SUCCESS);
    // Twice, which must not double the records.
    for (int copy = 0; copy < 2; ++copy)
      EXPECT_EQ(gputap_session_add_filter(session, &filter), GPUTAP_SUCCESS);
    EXPECT_EQ(gputap_session_start(session), GPUTAP_SUCCESS);
  }
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector() {
    gputap_session_destroy(session);
    gputap_buffer_destroy(buffer);
  }

  std::vector<std::string> flushed() const {
    EXPECT_EQ(gputap_buffer_flush(buffer), GPUTAP_SUCCESS);
    return names;
  }

  uint64_t dropped() const {
    uint64_t count = 0;
    EXPECT_EQ(gputap_buffer_dropped(buffer, &count), GPUTAP_SUCCESS);
    return count;
  }

  gputap_buffer_t buffer = nullptr;
  gputap_session_t session = nullptr;
  std::vector<std::string> names;
  std::vector<gputap_record_t> headers;

 private:
  static void take(const gputap_record_t* begin, const gputap_record_t* end, void* user) {
    auto& self = *static_cast<Collector*>(user);
    self.on_batch_();
    for (const gputap_record_t* record = begin; record != end; record = gputap_next_record(record)) {
      self.names.emplace_back(reinterpret_cast<const gputap_range_t*>(record)->name);
      self.headers.push_back(*record);
    }
  }

  std::function<void()> on_batch_;
};

void make_marks(int count) {
  while (count-- > 0) roctxMark("mark");
}

class ApiTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(gputap_initialize(0)); }
  void TearDown() override { gputap_finalize(); }
};

TEST_F(ApiTest, ARangeHasItsTimesItsThreadAndTheExternalId) {
  Collector collector;
  const uint64_t before = gputap_timestamp();
  ASSERT_OK(gputap_push_external_id(7));
  roctxRangePush(std::string(5000, 'x').c_str());
  ASSERT_OK(gputap_pop_external_id(nullptr));
  const roctx_range_id_t id = roctxRangeStart("started");
  roctxRangePop();
  std::jthread([=] { roctxRangeStop(id); }).join();
  ASSERT_THAT(collector.flushed(), ElementsAre(std::string(5000, 'x'), "started"));
  const gputap_record_t& first = collector.headers[0];
  EXPECT_TRUE(before <= first.begin_ns && first.begin_ns <= first.end_ns &&
              first.end_ns <= gputap_timestamp());
  EXPECT_EQ(first.thread, gettid());
  EXPECT_EQ(first.external_id, 7U);
  EXPECT_EQ(collector.headers[1].external_id, GPUTAP_ABSENT64);
}

TEST_F(ApiTest, EachSessionGetsWhatBeganWhileItWasStarted) {
  Collector first;
  roctxRangePush("outlasts the stop");
  Collector second;
  roctxMark("both");
  ASSERT_OK(gputap_session_stop(first.session));
  roctxMark("second");
  roctxRangePop();
  ASSERT_OK(gputap_session_start(first.session));
  roctxMark("again");
  EXPECT_THAT(first.flushed(), ElementsAre("both", "outlasts the stop", "again"));
  EXPECT_THAT(second.flushed(), ElementsAre("both", "second", "again"));
}

// Fault: flush returned before the records arrived.
TEST_F(ApiTest, AFlushWaitsForASlowCallback) {
  Collector collector({.overflow = GPUTAP_OVERFLOW_WAIT, .capacity_bytes = 1024},
                      [] { std::this_thread::sleep_for(5ms); });
  make_marks(200);
  EXPECT_EQ(collector.flushed().size(), 200U);
  EXPECT_EQ(collector.dropped(), 0U);
}

TEST_F(ApiTest, AStuckCallbackCostsCountedRecordsAndNotTheProgram) {
  std::promise<void> release;
  Collector collector({.capacity_bytes = 1024}, [go = release.get_future().share()] { go.wait(); });
  make_marks(1000);
  release.set_value();
  EXPECT_GT(collector.dropped(), 900U);
  EXPECT_EQ(collector.flushed().size() + collector.dropped(), 1000U);
}

TEST_F(ApiTest, AnIntervalDeliversWithoutAFlush) {
  std::promise<void> delivered;
  Collector collector({.flush_interval_ns = 1'000'000}, [&] { delivered.set_value(); });
  make_marks(1);
  EXPECT_EQ(delivered.get_future().wait_for(30s), std::future_status::ready);
}

TEST_F(ApiTest, ACallbackCanStopButNotWaitAndIsNotCollected) {
  std::vector<gputap_status_t> statuses;
  Collector collector({}, [&] {
    roctxMark("own");
    statuses = {gputap_buffer_flush(collector.buffer), gputap_session_destroy(collector.session),
                gputap_finalize(), gputap_session_stop(collector.session)};
  });
  make_marks(1);
  collector.flushed();
  EXPECT_THAT(collector.flushed(), ElementsAre("mark"));
  EXPECT_THAT(statuses, ElementsAre(GPUTAP_ERROR_IN_CALLBACK, GPUTAP_ERROR_IN_CALLBACK,
                                    GPUTAP_ERROR_IN_CALLBACK, GPUTAP_SUCCESS));
}

TEST_F(ApiTest, SessionsComeAndGoWhileThreadsRecord) {
  Collector steady({.overflow = GPUTAP_OVERFLOW_WAIT, .capacity_bytes = 4096});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) thread = std::jthread(make_marks, 5000);
    for (int round = 0; round < 200; ++round) {
      Collector passing({.capacity_bytes = 1024});
      ASSERT_OK(gputap_buffer_flush(steady.buffer));
    }
  }
  EXPECT_EQ(steady.flushed().size(), 20000U);
}

TEST_F(ApiTest, TheLastFinalizeDeliversAndInvalidatesEverything) {
  Collector collector;
  ASSERT_OK(gputap_initialize(0));
  ASSERT_OK(gputap_finalize());
  make_marks(3);
  ASSERT_OK(gputap_finalize());
  EXPECT_EQ(collector.names.size(), 3U);
  EXPECT_EQ(gputap_session_start(collector.session), GPUTAP_ERROR_NOT_INITIALIZED);
  ASSERT_OK(gputap_initialize(0));
  EXPECT_EQ(gputap_session_start(collector.session), GPUTAP_ERROR_INVALID_HANDLE);
  EXPECT_EQ(gputap_buffer_flush(collector.buffer), GPUTAP_ERROR_INVALID_HANDLE);
}

TEST_F(ApiTest, ABadFilterIsRefusedWithItsReason) {
  Collector collector;
  gputap_session_t session = nullptr;
  ASSERT_OK(gputap_session_create(&session));
  const auto complaint = [&](gputap_filter_t filter) {
    filter.size = sizeof filter;
    return gputap_session_add_filter(session, &filter) != GPUTAP_SUCCESS ? std::string(gputap_last_error())
                                                                         : "";
  };
  gputap_buffer_t buffer = collector.buffer;
  EXPECT_THAT(complaint({.buffer = buffer}), HasSubstr("kinds"));
  EXPECT_THAT(complaint({.kinds = 1U << 20, .buffer = buffer}), HasSubstr("does not have"));
  EXPECT_THAT(complaint({.kinds = 1}), HasSubstr("needs a buffer"));
  EXPECT_THAT(complaint({.kinds = 1, .buffer = buffer, .kernels = "("}), HasSubstr("`kernels`"));
  EXPECT_THAT(complaint({.kinds = 1, .buffer = buffer, .device_count = 1}), HasSubstr("`devices`"));
  EXPECT_THAT(complaint({.kinds = 1, .buffer = buffer, .first_dispatch = 5, .last_dispatch = 4}),
              HasSubstr("below"));
  EXPECT_EQ(gputap_session_start(session), GPUTAP_ERROR_INVALID_ARGUMENT);
}

TEST_F(ApiTest, OtherMistakesGetTheirStatus) {
  Collector collector;
  const gputap_filter_t filter{.size = sizeof filter, .kinds = 1, .buffer = collector.buffer};
  gputap_agent_t agent{.size = sizeof agent};
  EXPECT_EQ(gputap_session_add_filter(collector.session, &filter), GPUTAP_ERROR_IN_USE);
  EXPECT_EQ(gputap_buffer_destroy(collector.buffer), GPUTAP_ERROR_IN_USE);
  EXPECT_EQ(gputap_buffer_create(nullptr, &collector.buffer), GPUTAP_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(gputap_pop_external_id(nullptr), GPUTAP_ERROR_NOT_FOUND);
  EXPECT_EQ(gputap_get_agent(0, &agent), GPUTAP_ERROR_NOT_FOUND);
  gputap_session_t session = nullptr;
  for (int more = 0; more < 63; ++more) ASSERT_OK(gputap_session_create(&session));
  EXPECT_STREQ(gputap_status_message(gputap_session_create(&session)), "out of resources");
  ASSERT_OK(gputap_finalize());
}

TEST_F(ApiTest, AFilterThatIsTooShortIsRefused) {
  const Collector collector;
  const gputap_filter_t filter{.size = offsetof(gputap_filter_t, counter_period),
                               .kinds = GPUTAP_KIND_RANGE,
                               .buffer = collector.buffer};
  gputap_session_t session = nullptr;
  ASSERT_OK(gputap_session_create(&session));
  EXPECT_EQ(gputap_session_add_filter(session, &filter), GPUTAP_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(gputap_last_error(), HasSubstr("`size`"));
  ASSERT_OK(gputap_session_destroy(session));
}

TEST_F(ApiTest, AStructFromANewerHeaderWorksUnlessItsNewFieldsAreUsed) {
  struct {
    gputap_buffer_options_t known{.size = sizeof(gputap_buffer_options_t) + 8,
                                  .callback = [](auto, auto, auto) {}};
    uint64_t added = 0;
  } options;
  gputap_buffer_t buffer = nullptr;
  EXPECT_EQ(gputap_buffer_create(&options.known, &buffer), GPUTAP_SUCCESS);
  options.added = 1;
  EXPECT_EQ(gputap_buffer_create(&options.known, &buffer), GPUTAP_ERROR_UNSUPPORTED);
  options.known.size = 0;
  EXPECT_EQ(gputap_buffer_create(&options.known, &buffer), GPUTAP_ERROR_INVALID_ARGUMENT);
}

}  // namespace
