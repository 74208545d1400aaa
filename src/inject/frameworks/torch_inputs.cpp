#include "inject/frameworks/torch_inputs.h"

#include <algorithm>
#include <bit>

#include "base/words.h"
#include "inject/core/safe_reads.h"
#include "schema/torch_operators.h"

namespace gputap::inject::torch {
namespace {

enum class InputKind : uint8_t { kOther, kTensor, kScalar, kBool, kIntegers, kBools, kTensors };

// The first word of each input. `count` sizes or values follow it.
struct InputHead {
  InputKind kind{};
  uint8_t unused = 0;
  uint16_t type = 0;
  uint32_t count = 0;
};

// By c10::ScalarType. What lies between these is quantised, or has fewer than 8 bits.
constexpr auto kTypeNames = std::to_array<std::pair<uint16_t, const char*>>({{0, "unsigned char"},
                                                                             {1, "signed char"},
                                                                             {2, "short int"},
                                                                             {3, "int"},
                                                                             {4, "long int"},
                                                                             {5, "c10::Half"},
                                                                             {6, "float"},
                                                                             {7, "double"},
                                                                             {8, "c10::complex<c10::Half>"},
                                                                             {9, "c10::complex<float>"},
                                                                             {10, "c10::complex<double>"},
                                                                             {11, "bool"},
                                                                             {15, "c10::BFloat16"},
                                                                             {23, "c10::Float8_e5m2"},
                                                                             {24, "c10::Float8_e4m3fn"},
                                                                             {25, "c10::Float8_e5m2fnuz"},
                                                                             {26, "c10::Float8_e4m3fnuz"},
                                                                             {27, "short unsigned int"},
                                                                             {28, "unsigned int"},
                                                                             {29, "long unsigned int"},
                                                                             {44, "c10::Float8_e8m0fnu"},
                                                                             {45, "c10::Float4_e2m1fn_x2"}});

// Their sizes do not say how much they compute. Others' values are left out, since many change in each step.
bool needs_values(std::string_view name) { return is_convolution_or_attention(name); }

void add_head(std::vector<uint64_t>& words, InputHead head) {
  words.push_back(std::bit_cast<uint64_t>(head));
}

// An undefined tensor has a TensorImpl too. A nested or a symbolic one has no true sizes there, and no launch
// of its own.
void copy_tensor(const Layout& layout, const char* tensor, std::vector<uint64_t>& words) {
  const auto rank = field_at<uint64_t>(tensor, layout.rank);
  const char* sizes = tensor + layout.rank + Layout::kSizes;
  if (rank > Layout::kInlineRank) sizes = field_at<const char*>(sizes, 0);
  add_head(words, {.kind = InputKind::kTensor,
                   .type = field_at<uint16_t>(tensor, layout.rank + Layout::kType),
                   .count = static_cast<uint32_t>(rank)});
  for (size_t axis = 0; axis < rank; ++axis)
    words.push_back(field_at<uint64_t>(sizes, axis * sizeof(uint64_t)));
}

void copy_list(const Layout& layout, const char* list, bool has_values, std::vector<uint64_t>& words) {
  const auto [begin, end] = field_at<std::array<const Value*, 2>>(list, Layout::kListValues);
  if (begin != end && begin->tag == Value::kTensor) return add_head(words, {InputKind::kTensors});
  const bool are_bools = begin != end && begin->tag == layout.bool_tag();
  if (begin != end && !are_bools && begin->tag != Value::kInteger) return add_head(words, {});
  const std::span values(begin, has_values ? end : begin);
  add_head(words, {.kind = are_bools ? InputKind::kBools : InputKind::kIntegers,
                   .count = static_cast<uint32_t>(values.size())});
  for (const Value& value : values) words.push_back(are_bools ? value.payload & 1 : value.payload);
}

const char* type_of(InputHead head) {
  if (head.kind == InputKind::kScalar || head.kind == InputKind::kBool) return "Scalar";
  if (head.kind == InputKind::kIntegers || head.kind == InputKind::kBools) return "ScalarList";
  if (head.kind == InputKind::kTensors) return "TensorList";
  const auto* known = std::ranges::find(kTypeNames, head.type, [](const auto& each) { return each.first; });
  return head.kind == InputKind::kTensor && known != kTypeNames.end() ? known->second : "";
}

std::string listed(std::span<const uint64_t> values, bool are_bools) {
  std::string text;
  for (const uint64_t value : values)
    text.append(text.empty() ? "" : ", ") += !are_bools   ? std::to_string(static_cast<int64_t>(value))
                                             : value != 0 ? "True"
                                                          : "False";
  return text;
}

}  // namespace

void copy_inputs(const Layout& layout, const Record* record, std::string_view name,
                 std::vector<uint64_t>& words) {
  const auto count = field_at<size_t>(record, layout.sequence + Layout::kInputs + sizeof(uintptr_t));
  // No convolution or attention has fewer.
  constexpr size_t kLeastWithValues = 6;
  const bool has_values = count >= kLeastWithValues && needs_values(name);
  for (const Value& input :
       std::span(field_at<const Value*>(record, layout.sequence + Layout::kInputs), count)) {
    const bool is_bool = input.tag == layout.bool_tag();
    if (input.tag == Value::kTensor) {
      copy_tensor(layout, pointer_to(input.payload), words);
    } else if (input.tag == layout.list_tag) {
      copy_list(layout, pointer_to(input.payload), has_values, words);
    } else if (has_values && (is_bool || input.tag == Value::kInteger)) {
      add_head(words, {.kind = is_bool ? InputKind::kBool : InputKind::kScalar, .count = 1});
      words.push_back(is_bool ? input.payload & 1 : input.payload);
    } else {
      add_head(words,
               {is_bool || input.tag == Value::kInteger || input.tag == Value::kDouble ? InputKind::kScalar
                                                                                       : InputKind::kOther});
    }
  }
}

InputTexts describe_inputs(std::span<const uint64_t> words) {
  InputTexts texts;
  if (words.empty()) return texts;
  bool has_values = false;
  for (const char* separator = ""; !words.empty(); separator = ",") {
    const auto head = std::bit_cast<InputHead>(words[0]);
    const std::span values = words.subspan(1, head.count);
    words = words.subspan(1 + head.count);
    const std::string type = type_of(head);
    const bool is_tensor = head.kind == InputKind::kTensor;
    std::string shape = is_tensor && !type.empty() ? listed(values, false) : "";
    std::erase(shape, ' ');
    std::string value =
        is_tensor ? "" : listed(values, head.kind == InputKind::kBool || head.kind == InputKind::kBools);
    has_values = has_values || !value.empty();
    if (type == "ScalarList" && !value.empty()) value.insert(0, "[").append("]");
    texts.shapes.append(separator).append("[").append(shape).append("]");
    texts.types.append(separator).append("\"").append(type).append("\"");
    texts.arguments.append(separator).append("\"").append(value).append("\"");
  }
  return {"[" + texts.shapes + "]", "[" + texts.types + "]", has_values ? "[" + texts.arguments + "]" : ""};
}

}  // namespace gputap::inject::torch
