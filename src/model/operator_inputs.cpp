#include "model/operator_inputs.h"

#include <rapidjson/document.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <utility>

#include "base/words.h"

namespace gputap::model {
namespace {

// Kineto has the names of C++ types.
std::string dtype_named(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kNames{{
      {"float", "float32"},
      {"double", "float64"},
      {"c10::Half", "float16"},
      {"bool", "bool"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"short int", "int16"},
      {"short", "int16"},
      {"int", "int32"},
      {"long int", "int64"},
      {"long", "int64"},
      {"c10::complex<c10::Half>", "complex32"},
      {"c10::complex<float>", "complex64"},
      {"c10::complex<double>", "complex128"},
  }};
  constexpr std::string_view kNamespace = "c10::";
  for (const auto& [name, dtype] : kNames) {
    if (name == type) return std::string(dtype);
  }
  return type.starts_with(kNamespace) ? lower_case(type.substr(kNamespace.size())) : "";
}

std::vector<int64_t> values_in(std::string_view argument) {
  std::vector<int64_t> values;
  for (const std::string_view word : split(argument, "[], ")) {
    const std::optional<int64_t> value = word == "True"    ? 1
                                         : word == "False" ? 0
                                                           : whole_number<int64_t>(word);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

void for_each_json_item(const std::string& list, const auto& visit) {
  rapidjson::Document json;
  // Deep nesting would otherwise overflow the stack.
  if (json.Parse<rapidjson::kParseIterativeFlag>(list.c_str()).HasParseError() || !json.IsArray()) return;
  for (rapidjson::SizeType at = 0; at < json.Size(); ++at) visit(at, json[at]);
}

}  // namespace

double OperatorInput::elements() const {
  double product = 1;
  for (const uint64_t size : sizes) product *= static_cast<double>(size);
  return product;
}

std::vector<OperatorInput> inputs_of(const ShapedOperator& shaped) {
  std::vector<OperatorInput> inputs;
  for_each_json_item(shaped.shapes, [&](size_t /*at*/, const rapidjson::Value& sizes) {
    OperatorInput& input = inputs.emplace_back();
    if (!sizes.IsArray() ||
        !std::all_of(sizes.Begin(), sizes.End(), std::mem_fn(&rapidjson::Value::IsUint64)))
      return;
    for (const rapidjson::Value& size : sizes.GetArray()) input.sizes.push_back(size.GetUint64());
  });
  for_each_json_item(shaped.types, [&](size_t at, const rapidjson::Value& type) {
    if (at < inputs.size() && type.IsString()) inputs[at].dtype = dtype_named(type.GetString());
  });
  for_each_json_item(shaped.arguments, [&](size_t at, const rapidjson::Value& argument) {
    if (at < inputs.size() && argument.IsString()) inputs[at].values = values_in(argument.GetString());
  });
  return inputs;
}

std::string dtype_of(const std::vector<OperatorInput>& inputs) {
  std::string first;
  for (const OperatorInput& input : inputs) {
    // A Python number arrives as a double of no dimensions.
    if (contains(input.dtype, "float") && !input.sizes.empty()) return input.dtype;
    if (first.empty()) first = input.dtype;
  }
  return first;
}

}  // namespace gputap::model
