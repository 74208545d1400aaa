#include "record/message_decoder.h"

#include <cstring>

#include "base/overloaded.h"
#include "record/load.h"
#include "schema/failures.h"

namespace gputap::record {
namespace {

// Each live thread holds a chunk, so there cannot honestly be many more than there are chunks.
constexpr size_t kMaxThreads = 16 * wire::kChunkCount;

}  // namespace

template <class Message>
void MessageDecoder::convert(const Thread& thread, uint8_t flags, Message& message) const {
  for_each_field(message, [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, StringId>) {
      field = field.id < thread.texts.size() ? thread.texts[field.id] : StringId{};
    } else if constexpr (std::is_same_v<Field, Time>) {
      if constexpr (DeviceWork<Message>) {
        if ((flags & wire::MessageHeader::kDeviceTimes) != 0) {
          field = device_clocks_.to_host(message.backend, message.agent, field);
          return;
        }
      }
      if (field && (flags & wire::MessageHeader::kSystemTimes) == 0) field.value = clock_.to_ns(field.value);
    }
  });
  if constexpr (requires { message.process; }) message.process = identity_.process;
  if constexpr (requires { message.thread; }) {
    // An HSA queue's packets can be submitted by another thread than the one that wrote them, and a sample is
    // of another.
    if (!TypeList<Launch, HostSample>::kContains<Message> || message.thread == 0) message.thread = thread.id;
  }
}

template <class Message>
void MessageDecoder::accept(Thread& thread, Message& message) {
  if constexpr (DeviceWork<Message>) {
    // Its device's clock was lost along with other messages.
    if (!message.begin) return add_dropped(1);
  }
  const auto add_transfer = [&](const auto& transfer) {
    launches_.note_progress(transfer.backend, transfer.correlation);
    if (transfer.graph_node != 0) launches_.end_graph(transfer.backend, transfer.correlation);
    audit_.add_transfer(transfer.backend);
    out_.add(transfer);
  };
  Overloaded{
      [&](wire::RangePush& push) { thread.ranges.push(push, identity_.process, thread.id, out_); },
      [&](wire::RangePop& pop) { thread.ranges.pop(pop, out_); },
      [&](wire::RangeStart& start) { start_stop_ranges_.start(start, identity_.process, thread.id, out_); },
      [&](wire::RangeStop& stop) { start_stop_ranges_.stop(stop, out_); },
      [&](wire::RangeDetails& details) {
        details.id != 0 ? start_stop_ranges_.describe(details) : thread.ranges.describe(details);
      },
      [&](wire::DeviceClock& sample) { device_clocks_.observe(sample); },
      [&](wire::GraphsFinished& finished) { launches_.end_graphs(finished); },
      [&](wire::GraphNode& node) { launches_.graph_nodes().add(node, thread.ranges.open_ranges(), out_); },
      [&](Frame& frame) {
        frame.kind == FrameKind::kNative&& native_frames_ != nullptr ? native_frames_->add(frame)
                                                                     : out_.add(frame);
      },
      [&](Launch& launch) {
        audit_.add(thread.launched, launch);
        launches_.open(launch);
      },
      [&](CoverageChange& change) {
        audit_.note_pause();
        out_.add(change);
      },
      [&](LaunchEnd& end) { launches_.end(end); },
      [&](Dispatch& dispatch) {
        if (counters_ != nullptr && dispatch.timing == Timing::kSerialized)
          counters_->add(dispatch, thread.readings.take());
        audit_.add(dispatch);
        launches_.complete(dispatch);
      },
      [&](Device& agent) {
        out_.add(agent);
        tensors_.add(agent);
        if (counters_ != nullptr) counters_->on_device();
      },
      [&](wire::CounterReading& reading) { thread.readings.add(reading); },
      [&](wire::SampleEnd& sample) {
        if (counters_ != nullptr) counters_->add(identity_.process, sample, thread.readings.take());
      },
      [&](wire::Capture& capture) { take_capture(thread, capture); },
      [&](wire::PcSamples& samples) {
        if (inspections_ != nullptr) inspections_->add(identity_.process, samples);
      },
      [&](Copy& copy) { add_transfer(copy); },
      [&](Fill& fill) { add_transfer(fill); },
      [&](Allocation& allocation) {
        // The driver's are written by the collector thread.
        allocation.kind == MemoryKind::kTensor ? tensors_.shape(allocation, thread.tensors)
                                               : void(allocation.thread = 0);
        out_.add(allocation);
      },
      [&](Fault& fault) {
        audit_.note_loss();
        out_.add(fault);
        out_.add_gap(identity_.process, kFaultGap);
      },
      [&](BlockedCollective& collective) { thread.blocked.add(collective); },
      [&](wire::CollectivesLeft& /*left*/) { thread.blocked.clear(); },
      [&](Loss& loss) { losses_[loss.cause] += loss.count; },
      // The agent defines a notice's text just before it, unless this thread has said the same before.
      [&](Notice& notice) {
        if (notice.text == thread.last_text_id)
          out_.add_notice(identity_.process, thread.last_text, notice.kind);
      },
      [&](Process& process) {
        process.pid = identity_.pid;
        process.command = identity_.command;
        out_.add(process);
      },
      [&](auto& record) { out_.add(record); },
  }(message);
}

bool MessageDecoder::read_text(Thread& thread, std::span<const std::byte> body) {
  if (body.size() < sizeof(wire::TextPiece)) return false;
  const auto piece = load<wire::TextPiece>(body.data());
  body = body.subspan(sizeof piece);
  if (piece.offset == 0) thread.last_text.clear();
  if (piece.id == 0 || piece.id > 2 * wire::kMaxThreadTexts || piece.offset != thread.last_text.size() ||
      piece.total_size > wire::kMaxTextBytes || piece.offset + body.size() > piece.total_size) {
    return false;
  }
  thread.last_text.append(reinterpret_cast<const char*>(body.data()), body.size());
  if (thread.last_text.size() == piece.total_size) {
    if (piece.id >= thread.texts.size()) thread.texts.resize(piece.id + 1);
    thread.texts[piece.id] = thread.last_text_id = out_.intern(thread.last_text);
    thread.functions.resize(thread.texts.size());
    thread.functions[piece.id] = audited_call(thread.last_text);
  }
  return true;
}

bool MessageDecoder::read_data(Thread& thread, std::span<const std::byte> body) {
  if (inspections_ == nullptr) return true;
  if (body.size() < sizeof(uint64_t)) return false;
  const auto offset = load<uint64_t>(body.data());
  body = body.subspan(sizeof offset);
  if (offset == 0) thread.data.clear();
  if (offset != thread.data.size() || offset > wire::kMaxCaptureBytes) return false;
  thread.data.append(reinterpret_cast<const char*>(body.data()), body.size());
  return true;
}

void MessageDecoder::take_capture(Thread& thread, const wire::Capture& capture) {
  const std::string bytes = std::exchange(thread.data, {});
  if (inspections_ == nullptr) return;
  bytes.size() == capture.bytes ? inspections_->add(identity_.process, capture, bytes) : note_overwritten();
}

template <class Message>
bool MessageDecoder::read_as(Thread& thread, wire::MessageHeader header, const std::byte* body) {
  if (header.kind != wire::kKindOf<Message> || header.size != sizeof(Message)) return false;
  // Field by field, so that they can stay in registers.
  Message message;
  for_each_field(message, [&](auto& field) {
    std::memcpy(&field,
                body + (reinterpret_cast<std::byte*>(&field) - reinterpret_cast<std::byte*>(&message)),
                sizeof field);
  });
  AuditedCall function = AuditedCall::kOther;
  if constexpr (std::is_same_v<Message, Call>) {
    if (message.name.id < thread.functions.size()) function = thread.functions[message.name.id];
  }
  convert(thread, header.flags, message);
  if constexpr (std::is_same_v<Message, Call>) audit_.add(thread.launched, message, function);
  if constexpr (std::is_same_v<Message, Dispatch>) {
    const bool is_chosen =
        (header.flags & wire::MessageHeader::kInspected) != 0 || message.timing == Timing::kSerialized;
    if (inspections_ != nullptr && is_chosen && message.begin) inspections_->add(message);
  }
  accept(thread, message);
  return true;
}

bool MessageDecoder::read_any(Thread& thread, wire::MessageHeader header, const std::byte* body) {
  if (header.kind == wire::kTextPieceKind) return read_text(thread, {body, header.size});
  if (header.kind == wire::kDataPieceKind) return read_data(thread, {body, header.size});
  return wire::Messages::any([&]<class Message>(std::type_identity<Message> /*type*/) {
    return read_as<Message>(thread, header, body);
  });
}

void MessageDecoder::consume(Sender sender, std::span<const std::byte> messages) {
  if (threads_.size() >= kMaxThreads && !threads_.contains(sender.writer)) return note_overwritten();
  Thread& thread = threads_[sender.writer];
  thread.id = sender.thread;
  while (!messages.empty()) {
    if (messages.size() < sizeof(wire::MessageHeader)) return note_overwritten();
    const auto header = load<wire::MessageHeader>(messages.data());
    messages = messages.subspan(sizeof header);
    // Ranges and calls can come a hundred times faster than anything else, so they are tried first.
    const std::byte* body = messages.data();
    const bool is_valid =
        header.size <= messages.size() &&
        (read_as<wire::RangePush>(thread, header, body) || read_as<wire::RangePop>(thread, header, body) ||
         read_as<Call>(thread, header, body) || read_any(thread, header, body));
    if (!is_valid) return note_overwritten();
    messages = messages.subspan(header.size);
  }
}

void MessageDecoder::end_thread(Sender sender) {
  if (auto ended = threads_.extract(sender.writer)) ended.mapped().ranges.abandon(out_);
}

void MessageDecoder::write_pending(Time now) {
  launches_.write_launches_before({now.value - kLongOpen});
  for (auto& [writer, thread] : threads_) thread.blocked.write(now, out_);
  for (const auto& [cause, events] : losses_) {
    if (events != 0) audit_.note_loss();
    out_.add_loss(identity_.process, cause, events);
  }
  losses_.clear();
  audit_.look(now);
}

void MessageDecoder::visit_open_ranges(const RangeVisitor& visit) const {
  for (const auto& [writer, thread] : threads_) thread.ranges.visit_open(visit);
  start_stop_ranges_.visit_open(visit);
}

void MessageDecoder::visit_texts(const TextVisitor& visit) const {
  visit(identity_.command);
  for (const auto& [writer, thread] : threads_) {
    std::ranges::for_each(thread.texts, visit);
    thread.blocked.visit_texts(visit);
  }
  visit_open_ranges([&](const Range& range) {
    visit(range.name);
    visit(range.domain);
    visit(range.details);
  });
  launches_.visit_texts(visit);
}

void MessageDecoder::finish(bool has_left) {
  for (auto& [writer, thread] : threads_) thread.ranges.abandon(out_);
  threads_.clear();
  start_stop_ranges_.abandon(out_);
  launches_.finish();
  write_pending({clock_ns()});
  if (has_left) audit_.finish(launches_);
}

}  // namespace gputap::record
