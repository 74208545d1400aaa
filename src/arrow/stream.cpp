#include "arrow/stream.h"

#include <array>
#include <cerrno>
#include <exception>

namespace gputap::arrow {
namespace {

// What a schema or an array owns. A consumer may move a child out, and then clears its `release`.
template <class Node>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
    if (dictionary.release != nullptr) dictionary.release(&dictionary);
  }

  static Node hand_over(std::unique_ptr<Owned> owned, Node node) {
    for (Node& child : owned->children) owned->pointers.push_back(&child);
    node.n_children = std::ssize(owned->children);
    node.children = owned->pointers.data();
    node.dictionary = owned->dictionary.release != nullptr ? &owned->dictionary : nullptr;
    node.private_data = owned.release();
    node.release = [](Node* released) {
      delete static_cast<Owned*>(released->private_data);
      released->release = nullptr;
    };
    return node;
  }

  std::vector<Node> children;
  std::vector<Node*> pointers;
  Node dictionary{};
  std::string name;
  std::shared_ptr<const ColumnData> column;
  std::array<const void*, 3> buffers{};
};

ArrowSchema schema_of(const Field& field) {
  constexpr std::array kFormats{"l", "g", "U", "i"};
  auto owned = std::make_unique<Owned<ArrowSchema>>();
  if (field.type == Field::Type::kDictionary)
    owned->dictionary = Owned<ArrowSchema>::hand_over(std::make_unique<Owned<ArrowSchema>>(), {"U", ""});
  const char* name = (owned->name = field.name).c_str();
  return Owned<ArrowSchema>::hand_over(std::move(owned),
                                       {kFormats[static_cast<size_t>(field.type)], name, nullptr, kNullable});
}

ArrowSchema schema_of(const std::vector<Field>& fields) {
  auto owned = std::make_unique<Owned<ArrowSchema>>();
  for (const Field& field : fields) owned->children.push_back(schema_of(field));
  return Owned<ArrowSchema>::hand_over(std::move(owned), {"+s", ""});
}

ArrowArray finish(std::unique_ptr<Owned<ArrowArray>> owned, size_t rows, size_t nulls, int64_t buffers) {
  const ArrowArray array{.length = static_cast<int64_t>(rows),
                         .null_count = static_cast<int64_t>(nulls),
                         .n_buffers = buffers,
                         .buffers = owned->buffers.data()};
  return Owned<ArrowArray>::hand_over(std::move(owned), array);
}

std::unique_ptr<Owned<ArrowArray>> texts_of(const std::shared_ptr<const ColumnData>& column) {
  auto owned = std::make_unique<Owned<ArrowArray>>();
  owned->column = column;
  owned->buffers = {nullptr, column->texts.ends.data(), column->texts.bytes.data()};
  return owned;
}

ArrowArray array_of(const std::shared_ptr<const ColumnData>& column) {
  auto owned = texts_of(column);
  owned->buffers[0] = column->validity.data();
  if (column->type == Field::Type::kText) return finish(std::move(owned), column->rows, column->nulls, 3);
  owned->buffers[1] = column->numbers.get();
  if (column->type == Field::Type::kDictionary) {
    owned->buffers[1] = column->indexes.get();
    owned->dictionary = finish(texts_of(column), column->texts.ends.size() - 1, 0, 3);
  }
  return finish(std::move(owned), column->rows, column->nulls, 2);
}

ArrowArray next_of(BatchReader& reader) {
  Batch batch;
  for (const Field& field : reader.fields()) batch.emplace_back(field.type);
  reader.read(batch);
  const size_t rows = batch[0].rows;
  if (rows == 0) return {};
  auto owned = std::make_unique<Owned<ArrowArray>>();
  for (ColumnData& column : batch)
    owned->children.push_back(array_of(std::make_shared<ColumnData>(std::move(column))));
  return finish(std::move(owned), rows, 0, 1);
}

struct Stream {
  static Stream& of(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

  int status_of(const auto& work) noexcept {
    try {
      work();
      return 0;
    } catch (const std::exception& failure) {
      error = failure.what();
      return EIO;
    }
  }

  std::unique_ptr<BatchReader> reader;
  std::string error;
};

}  // namespace

ColumnData::ColumnData(Field::Type column_type) : type(column_type) {
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  if (type == Field::Type::kDictionary) {
    indexes = std::make_unique_for_overwrite<int32_t[]>(kBatchRows);
  } else {
    numbers = std::make_unique_for_overwrite<int64_t[]>(kBatchRows);
  }
  // NOLINTEND(modernize-avoid-c-arrays)
}

ArrowArrayStream stream_of(std::unique_ptr<BatchReader> reader) {
  return {[](ArrowArrayStream* stream, ArrowSchema* schema) {
            Stream& own = Stream::of(stream);
            return own.status_of([&] { *schema = schema_of(own.reader->fields()); });
          },
          [](ArrowArrayStream* stream, ArrowArray* array) {
            Stream& own = Stream::of(stream);
            return own.status_of([&] { *array = next_of(*own.reader); });
          },
          [](ArrowArrayStream* stream) { return Stream::of(stream).error.c_str(); },
          [](ArrowArrayStream* stream) {
            delete &Stream::of(stream);
            stream->release = nullptr;
          },
          new Stream{std::move(reader)}};
}

}  // namespace gputap::arrow
