#include "io/wire.h"

#include <algorithm>
#include <optional>

#include "io/limits.h"
#include "io/naming.h"
#include "support/text.h"

namespace onnxfit {
namespace {

enum WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };
constexpr int kLongestVarint = 10;

/// Fields of TensorProto.
constexpr int kDataTypeField = 2;
constexpr int kFloatDataField = 4;
constexpr int kRawDataField = 9;
constexpr int kDoubleDataField = 10;

/// The messages on the way from a model to its initializers and tensor attributes.
enum class Message { Model, Graph, Node, Attribute, Tensor, Other };

Message message_in(Message parent, int field) {
  if ((parent == Message::Model && field == 7) || (parent == Message::Attribute && field == 6)) return Message::Graph;
  if (parent == Message::Graph && field == 1) return Message::Node;
  if (parent == Message::Node && field == 5) return Message::Attribute;
  if ((parent == Message::Graph || parent == Message::Attribute) && field == 5) return Message::Tensor;
  return Message::Other;
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string tag(int field, WireType type) { return varint(static_cast<std::uint64_t>(field) << 3 | type); }

struct Field {
  int number = 0;
  int type = Varint;
  std::uint64_t value = 0;  // A varint, or the length of delimited content.
  std::int64_t begin = 0;
  std::int64_t tag_end = 0;
  std::int64_t content = 0;
  std::int64_t end = 0;
};

[[noreturn]] void damaged(std::int64_t offset) {
  throw InputError(cat("it is no ONNX model, or is damaged at byte ", offset, "; download or export it again"));
}

/// Reads the fields of one message in turn.
class Fields {
 public:
  Fields(Source& source, const Field& message) : source_(source), at_(message.content), end_(message.end) {}

  std::optional<Field> next() {
    if (at_ == end_) return std::nullopt;
    Field field{.begin = at_};
    const std::uint64_t key = read_varint();
    if (key >> 3 == 0 || key >> 32 != 0) damaged(field.begin);
    field.number = static_cast<int>(key >> 3);
    field.type = static_cast<int>(key & 7);
    field.tag_end = at_;
    if (field.type == Varint || field.type == Delimited) {
      field.value = read_varint();
    } else if (field.type == Fixed32 || field.type == Fixed64) {
      field.value = field.type == Fixed32 ? 4 : 8;
    } else {
      damaged(field.begin);
    }
    field.content = at_;
    if (field.type != Varint) skip(field.value);
    field.end = at_;
    return field;
  }

 private:
  void skip(std::uint64_t length) {
    if (length > static_cast<std::uint64_t>(end_ - at_)) {
      if (end_ < source_.size()) damaged(at_);
      throw InputError(cat("the file is truncated, or no ONNX model: it ends after ", counted(end_, "byte"),
                           ", at least ", length - (end_ - at_), " too soon; download or export it again"));
    }
    at_ += static_cast<std::int64_t>(length);
  }

  std::uint64_t read_varint() {
    const std::string_view bytes = source_.view(at_, kLongestVarint);
    std::uint64_t number = 0;
    for (int i = 0; i < kLongestVarint; ++i) {
      skip(1);
      const auto byte = static_cast<unsigned char>(bytes[i]);
      number |= static_cast<std::uint64_t>(byte & 0x7f) << (7 * i);
      if (byte < 0x80) return number;
    }
    damaged(at_);
  }

  Source& source_;
  std::int64_t at_;
  std::int64_t end_;
};

/// Replaces a range of the source with `text`, followed by the bytes of `tensor` if there is one.
struct Edit {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::string text;
  TensorPtr tensor;

  std::int64_t growth() const { return std::ssize(text) + (tensor ? tensor->byte_size() : 0) - (end - begin); }
};

/// Collects an edit for each tensor that wants one, and those that keep the lengths of the messages around it true.
class Editor {
 public:
  using EditTensor = std::function<std::optional<Edit>(Fields)>;

  /// The edits in the source's order, closed by an empty one at its end.
  static std::vector<Edit> plan(Source& source, const EditTensor& edit_tensor) {
    Editor editor(source, edit_tensor);
    editor.walk(Message::Model, {.end = source.size()}, -1);
    editor.edits_.push_back({source.size(), source.size()});
    std::ranges::sort(editor.edits_, {}, &Edit::begin);
    return std::move(editor.edits_);
  }

 private:
  Editor(Source& source, const EditTensor& edit_tensor) : source_(source), edit_tensor_(edit_tensor) {}

  /// Returns by how much the message's content grows.
  std::int64_t walk(Message kind, const Field& message, int nesting) {
    Fields fields(source_, message);
    if (kind == Message::Tensor) {
      std::optional<Edit> edit = edit_tensor_(fields);
      return edit ? add(std::move(*edit)) : 0;
    }
    if (kind == Message::Graph) check_nesting(++nesting);
    std::int64_t growth = 0;
    while (const std::optional<Field> field = fields.next()) {
      const Message inner = field->type == Delimited ? message_in(kind, field->number) : Message::Other;
      if (inner == Message::Other || (nesting == 0 && !may_matter(*field))) continue;
      if (const std::int64_t more = walk(inner, *field, nesting); more != 0) {
        growth += more + add({field->tag_end, field->content, varint(field->end - field->content + more)});
      }
    }
    return growth;
  }

  /// A short message has no room for a large tensor or for too many levels of subgraphs, and most have no stand-in.
  bool may_matter(const Field& message) {
    constexpr std::int64_t kLeastBytesOfLevel = 6;
    static const std::string stand_in = tag(kStandInField, Varint).substr(1);  // The first byte has the wire type.
    const std::int64_t length = message.end - message.content;
    return length >= std::min(kLargeTensorBytes, kLeastBytesOfLevel * kMostNesting) ||
           source_.view(message.content, length).find(stand_in) != std::string_view::npos;
  }

  std::int64_t add(Edit edit) { return edits_.emplace_back(std::move(edit)).growth(); }

  Source& source_;
  const EditTensor& edit_tensor_;
  std::vector<Edit> edits_;
};

/// Packed floats and doubles are laid out just as `raw_data` is.
bool is_laid_out_raw(const Field& field, DataType type) {
  if (field.type != Delimited || type == DataType::String) return false;
  if (field.number == kFloatDataField) return type == DataType::Float || type == DataType::Complex64;
  if (field.number == kDoubleDataField) return type == DataType::Double || type == DataType::Complex128;
  return true;
}

/// The one field that holds all of a tensor's elements, if they are many and can be used as they lie.
std::optional<Field> large_data(Fields tensor) {
  DataType type = DataType::Undefined;
  Field data;
  std::int64_t pieces = 0;
  while (const std::optional<Field> field = tensor.next()) {
    if (field->number == kStandInField) damaged(field->begin);
    if (field->number == kDataTypeField && field->type == Varint) type = static_cast<DataType>(field->value);
    if (field->number == kRawDataField || field->number == kFloatDataField || field->number == kDoubleDataField) {
      data = *field;
      ++pieces;
    }
  }
  const bool wanted = pieces == 1 && data.end - data.content >= kLargeTensorBytes && is_laid_out_raw(data, type);
  return wanted ? std::optional(data) : std::nullopt;
}

}  // namespace

ThinModel lift_tensors(Source& source) {
  ThinModel thin;
  const std::vector<Edit> edits = Editor::plan(source, [&](Fields tensor) -> std::optional<Edit> {
    const std::optional<Field> data = large_data(tensor);
    if (!data) return std::nullopt;
    thin.spans.push_back({.offset = data->content, .length = data->end - data->content});
    return Edit{data->begin, data->end, tag(kStandInField, Varint) + varint(thin.spans.size() - 1)};
  });

  std::int64_t size = source.size();
  for (const Edit& edit : edits) size += edit.growth();
  if (size > kMostMessageBytes) throw InputError("it is past protobuf's limit of 2 GiB; export it with external data");
  thin.bytes.reserve(size);
  std::int64_t done = 0;
  for (const Edit& edit : edits) {
    source.read(done, edit.begin - done, [&](std::string_view block) { thin.bytes += block; });
    thin.bytes += edit.text;
    done = edit.end;
  }
  return thin;
}

std::string take_apart(Source& model, std::vector<std::string_view>& nodes,
                       std::vector<std::string_view>& initializers) {
  const auto kind_in = [](Message parent, const Field& field) {
    return field.type == Delimited ? message_in(parent, field.number) : Message::Other;
  };
  std::string rest;
  for (Fields fields(model, {.end = model.size()}); const std::optional<Field> field = fields.next();) {
    if (kind_in(Message::Model, *field) != Message::Graph) {
      rest += model.view(field->begin, field->end - field->begin);
      continue;
    }
    std::string graph;
    for (Fields inner(model, *field); const std::optional<Field> piece = inner.next();) {
      if (const Message kind = kind_in(Message::Graph, *piece); kind != Message::Other) {
        (kind == Message::Node ? nodes : initializers)
            .push_back(model.view(piece->content, piece->end - piece->content));
      } else {
        graph += model.view(piece->begin, piece->end - piece->begin);
      }
    }
    rest += tag(field->number, Delimited) + varint(graph.size()) + graph;
  }
  return rest;
}

void write_with_tensors(std::string thin, const std::vector<TensorPtr>& tensors, OutputFile& file) {
  if (tensors.empty()) return file.append(thin);
  Source source = Source::of_bytes(std::move(thin));
  const std::vector<Edit> edits = Editor::plan(source, [&](Fields fields) -> std::optional<Edit> {
    while (const std::optional<Field> field = fields.next()) {
      if (field->number != kStandInField) continue;
      const TensorPtr& tensor = tensors.at(field->value);
      return Edit{field->begin, field->end, tag(kRawDataField, Delimited) + varint(tensor->byte_size()), tensor};
    }
    return std::nullopt;
  });

  std::int64_t done = 0;
  for (const Edit& edit : edits) {
    file.append(source.view(done, edit.begin - done));
    file.append(edit.text);
    if (edit.tensor) file.append(*edit.tensor);
    done = edit.end;
  }
}

}  // namespace onnxfit
