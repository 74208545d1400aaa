#include "counters/metrics_file.h"

#include <algorithm>
#include <set>

#include "base/words.h"
#include "counters/built_in.h"
#include "counters/expression.h"
#include "counters/tags.h"
#include "counters/text_file.h"
#include "counters/yaml_document.h"

namespace gputap::counters {
namespace {

// What serves a chip that a file does not name: gfx11 for gfx1103. The later gfx9 chips have other event ids
// than their family's, and would silently count the wrong things.
std::string_view family_of(std::string_view architecture) {
  const bool has_family =
      architecture.size() == 7 || (architecture.size() == 6 && !architecture.starts_with("gfx9")) ||
      (architecture.starts_with("gfx90") && architecture != "gfx908" && architecture != "gfx90a");
  return architecture.starts_with("gfx") && has_family ? architecture.substr(0, architecture.size() - 2)
                                                       : architecture;
}

std::string_view vendor_of(std::string_view architecture) {
  return is_nvidia(architecture) ? "nvidia" : "amd";
}

void define(Definition definition, std::string_view event, Definitions& into) {
  if (definition.name.empty()) throw UsageError(definition.origin + ": a metric has no name");
  if (definition.formula.empty()) {
    const auto number = whole_number<uint32_t>(event);
    definition.event = number.value_or(0);
    if (definition.block.empty() || !number)
      definition.flaw = "it needs a formula, or a block and an event number";
  }
  into[definition.name] = std::move(definition);
}

class Sections {
 public:
  explicit Sections(const std::vector<Tag>& tags) {
    Section* open = nullptr;
    for (const Tag& tag : tags) {
      if (tag.name == "metric") {
        if (tag.opens) (open != nullptr ? *open : loose_).metrics.push_back(&tag);
      } else {
        if (tag.opens) open = &sections_.emplace(tag.name, Section{&tag})->second;
        if (tag.closes) open = nullptr;
      }
    }
  }

  void load_for(std::string_view architecture, Definitions& into) {
    load_metrics(loose_, into);
    for (const std::string_view name :
         {std::string_view("global"), vendor_of(architecture),
          sections_.contains(architecture) ? architecture : family_of(architecture)})
      load(std::string(name), 0, into);
  }

 private:
  struct Section {
    const Tag* tag = nullptr;
    std::vector<const Tag*> metrics;
  };

  static void load_metrics(const Section& section, Definitions& into) {
    for (const Tag* tag : section.metrics) {
      define({.name = tag->attribute("name"),
              .description = tag->attribute("descr"),
              .unit = tag->attribute("unit"),
              .formula = tag->attribute("expr"),
              .block = tag->attribute("block"),
              .origin = tag->origin},
             tag->attribute("event"), into);
    }
  }

  // One name can have several sections, each with a base of its own.
  void load(const std::string& name, size_t depth, Definitions& into) {  // NOLINT(misc-no-recursion): bounded
    if (!loaded_.insert(name).second) return;
    for (auto [entry, end] = sections_.equal_range(name); entry != end; ++entry) {
      const Tag& tag = *entry->second.tag;
      if (const std::string base = lower_case(tag.attribute("base")); !base.empty()) {
        if (!sections_.contains(base)) throw UsageError(tag.origin + ": there is no section " + base);
        if (depth == kMaxNesting) throw UsageError(tag.origin + ": sections inherit more than 64 deep");
        load(base, depth + 1, into);
      }
      load_metrics(entry->second, into);
    }
  }

  std::multimap<std::string, Section, std::less<>> sections_;
  Section loose_;
  std::set<std::string> loaded_;
};

// One counter's definition for some architectures, or for all where it names none.
struct Variant {
  bool names(std::string_view architecture) const {
    return std::any_of(architectures.begin(), architectures.end(),
                       [&](std::string_view each) { return equal_but_for_case(each, architecture); });
  }

  std::string_view name;
  YamlNode counter;
  YamlNode body;
  std::vector<std::string_view> architectures;
};

std::vector<Variant> variants_in(const YamlNode& root) {
  std::vector<Variant> variants;
  const YamlNode list = (root["rocprofiler-sdk"] ? root["rocprofiler-sdk"] : root)["counters"];
  for (const YamlNode& counter : list.items()) {
    const std::vector<YamlNode> bodies = counter["definitions"].items();
    for (const YamlNode& body : bodies.empty() ? std::vector{counter} : bodies) {
      Variant& variant = variants.emplace_back(Variant{counter["name"].text(), counter, body});
      for (const YamlNode& architecture : body["architectures"].items())
        variant.architectures.push_back(architecture.text());
    }
  }
  if (list) return variants;
  // Up to ROCm 6.3: a map by name, with keys such as gfx90a/gfx942.
  for (const auto& [name, counter] : root.entries()) {
    for (const auto& [architectures, body] : counter["architectures"].entries())
      variants.push_back({name, counter, body, split(architectures, "/")});
    if (counter["expression"]) variants.push_back({name, counter, counter});
  }
  return variants;
}

void read_yaml(const std::string& path, std::string_view text, std::string_view architecture,
               Definitions& into) {
  const YamlDocument document(path, text);
  const std::vector<Variant> variants = variants_in(document.root());
  if (variants.empty()) throw UsageError(path + " defines no metric, in rocprof's XML or rocprofv3's YAML");
  const bool is_named = std::any_of(variants.begin(), variants.end(),
                                    [&](const Variant& each) { return each.names(architecture); });
  for (const Variant& variant : variants) {
    if (!variant.architectures.empty() && !variant.names(is_named ? architecture : family_of(architecture)) &&
        !variant.names(vendor_of(architecture)))
      continue;
    const YamlNode formula = variant.body["expression"];
    define({.name = std::string(variant.name),
            .description = std::string(trimmed(variant.counter["description"].text())),
            .unit = std::string(variant.counter["unit"].text()),
            .formula = std::string(formula.text()),
            .block = std::string(variant.body["block"].text()),
            .origin = (formula ? formula : variant.body).origin()},
           variant.body["event"].text(), into);
  }
}

}  // namespace

std::string built_in_metrics_file() {
  std::string text =
      "# gputap's built-in definitions. While this file is unchanged, ROCm's own are read as well.\n";
  // Without a chip there are only the formulas.
  for (const std::string section : {"amd", "gfx90a", "gfx942"}) {
    text += "<" + section + ">\n";
    for (const auto& [name, each] : built_in_definitions(section, false)) {
      if (each.formula.empty() == (section == "amd")) continue;
      text += "  <metric name=\"" + name + "\" " +
              (each.formula.empty() ? "block=" + each.block + " event=" + std::to_string(each.event)
                                    : "expr=\"" + each.formula + "\" unit=\"" + each.unit + "\"") +
              " descr=\"" + each.description + "\"></metric>\n";
    }
    text += "</" + section + ">\n";
  }
  return text;
}

size_t read_metrics_file(const std::string& path, std::string_view architecture, Definitions& into) {
  const std::string text = read_text_file(path);
  Definitions found;
  if (has_tags(text)) {
    const std::vector<Tag> tags = read_tags(path, text);
    Sections(tags).load_for(architecture, found);
  } else {
    read_yaml(path, text, architecture, found);
  }
  const size_t count = found.size();
  found.merge(into);
  into = std::move(found);
  return count;
}

}  // namespace gputap::counters
