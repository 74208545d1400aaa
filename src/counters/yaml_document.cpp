#include "counters/yaml_document.h"

#include <yaml.h>

#include <span>

#include "base/words.h"
#include "counters/expression.h"
#include "counters/text_file.h"

namespace gputap::counters {
namespace {

// libyaml looks each alias up among all anchors.
constexpr size_t kMaxAnchors = 10000;

class YamlParser {
 public:
  YamlParser(const std::string& path, std::string_view text) : path_(path), text_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() { yaml_parser_delete(&parser_); }

  // The loader takes quadratic time on deep nesting, and has no limit of its own.
  void check_limits() {
    size_t depth = 0;
    size_t anchors = 0;
    for (yaml_token_type_t type{}; type != YAML_STREAM_END_TOKEN;) {
      yaml_token_t token;
      check(yaml_parser_scan(&parser_, &token));
      type = token.type;
      yaml_token_delete(&token);
      if (type == YAML_ANCHOR_TOKEN || type == YAML_ALIAS_TOKEN) ++anchors;
      if (type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN ||
          type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_BLOCK_MAPPING_START_TOKEN)
        ++depth;
      if (depth != 0 && (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN ||
                         type == YAML_BLOCK_END_TOKEN))
        --depth;
      if (depth > kMaxNesting || anchors > kMaxAnchors)
        throw UsageError(path_ + " is nested more than 64 deep, or has over 10,000 anchors and aliases");
    }
  }

  void load(yaml_document_t& document) {
    check(yaml_parser_load(&parser_, &document));
    yaml_document_t next{};
    check(yaml_parser_load(&parser_, &next));
    const yaml_node_t* root = yaml_document_get_root_node(&next);
    const size_t line = root != nullptr && root->type != YAML_SCALAR_NODE ? root->start_mark.line + 1 : 0;
    yaml_document_delete(&next);
    if (line != 0)
      throw UsageError(file_and_line(path_, line) + ": a second document begins; a file has one");
  }

 private:
  void check(int has_succeeded) const {
    if (has_succeeded != 0) return;
    throw UsageError(file_and_line(path_, parser_.problem_mark.line + 1) + ": " +
                     (parser_.problem != nullptr ? parser_.problem : "out of memory") + hint());
  }

  // libyaml's messages do not name these.
  std::string hint() const {
    if (contains(text_, "```")) return "; take out the lines with ```";
    if (contains(text_, "\u00a0")) return "; the file has no-break spaces, where it needs plain ones";
    if (contains(text_, "// ") || contains(text_, "/*")) return "; a comment begins with #, and not with //";
    return contains(text_, "\n\t") && !trimmed(text_).starts_with('{')
               ? "; indent with spaces, and not with tabs"
               : "";
  }

  const std::string& path_;
  std::string_view text_;
  yaml_parser_t parser_{};
};

void free_document(yaml_document_t* document) {
  yaml_document_delete(document);
  delete document;
}

}  // namespace

YamlDocument::YamlDocument(std::string path, std::string_view text)
    : path_(std::move(path)), document_(new yaml_document_t{}, free_document) {
  YamlParser(path_, text).check_limits();
  YamlParser(path_, text).load(*document_);
}

YamlNode YamlDocument::node(int number) const {
  const YamlNode found(this, yaml_document_get_node(document_.get(), number));
  const size_t cost = 32 + found.text().size();
  if (cost > budget_) throw UsageError(path_ + " is too large once its aliases are followed");
  budget_ -= cost;
  return found;
}

bool YamlNode::is_text() const { return node_ != nullptr && node_->type == YAML_SCALAR_NODE; }

bool YamlNode::is_null() const {
  return is_text() && node_->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         (text().empty() || text() == "~" || equal_but_for_case(text(), "null"));
}

std::string_view YamlNode::text() const {
  if (!is_text()) return {};
  return {reinterpret_cast<const char*>(node_->data.scalar.value), node_->data.scalar.length};
}

std::vector<YamlNode> YamlNode::items() const {
  if (!text().empty()) return {*this};
  std::vector<YamlNode> items;
  if (node_ == nullptr || node_->type != YAML_SEQUENCE_NODE) return items;
  for (const int item : std::span(node_->data.sequence.items.start, node_->data.sequence.items.top))
    items.push_back(document_->node(item));
  return items;
}

std::vector<std::pair<std::string_view, YamlNode>> YamlNode::entries() const {
  std::vector<std::pair<std::string_view, YamlNode>> entries;
  if (node_ == nullptr || node_->type != YAML_MAPPING_NODE) return entries;
  for (const yaml_node_pair_t& pair :
       std::span(node_->data.mapping.pairs.start, node_->data.mapping.pairs.top))
    entries.emplace_back(document_->node(pair.key).text(), document_->node(pair.value));
  return entries;
}

YamlNode YamlNode::operator[](std::string_view key) const {
  for (const auto& [name, value] : entries()) {
    if (equal_but_for_case(name, key)) return value;
  }
  return {};
}

std::string YamlNode::origin() const {
  return node_ != nullptr ? file_and_line(document_->path_, node_->start_mark.line + 1) : "";
}

}  // namespace gputap::counters
