// A YAML or JSON file, read by libyaml.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct yaml_document_s;
struct yaml_node_s;

namespace gputap::counters {

class YamlDocument;

// Whatever is missing, or of another kind, reads as empty.
class YamlNode {
 public:
  YamlNode() = default;
  YamlNode(const YamlDocument* document, const yaml_node_s* node) : document_(document), node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool is_text() const;
  // A key without a value, or with `null`.
  bool is_null() const;
  std::string_view text() const;
  // Of a list. One text counts as a list of itself.
  std::vector<YamlNode> items() const;
  std::vector<std::pair<std::string_view, YamlNode>> entries() const;
  // In any letter case.
  YamlNode operator[](std::string_view key) const;
  // The file and line.
  std::string origin() const;

 private:
  const YamlDocument* document_ = nullptr;
  const yaml_node_s* node_ = nullptr;
};

class YamlDocument {
 public:
  // Throws UsageError.
  YamlDocument(std::string path, std::string_view text);

  YamlNode root() const { return node(1); }

 private:
  friend YamlNode;

  YamlNode node(int number) const;

  std::string path_;
  std::unique_ptr<yaml_document_s, void (*)(yaml_document_s*)> document_;
  // Aliases let a small file stand for a huge one, so reading has a limit too.
  mutable size_t budget_ = size_t{256} << 20;
};

}  // namespace gputap::counters
