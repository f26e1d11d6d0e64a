#include "io/load.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <filesystem>
#include <new>
#include <ranges>

#include "io/external.h"
#include "io/limits.h"
#include "io/mend.h"
#include "io/messages.h"
#include "io/naming.h"
#include "io/thin_file.h"
#include "io/wire.h"
#include "support/text.h"

namespace onnxfit {
namespace {

/// The imports follow the graph in a file, so one that is cut off between the two still parses.
void require_imports(onnx::ModelProto& proto) {
  if (!proto.opset_import().empty()) return;
  if (proto.ir_version() < 1 || proto.ir_version() > 2) {
    throw InputError("it imports no opset, so it may be truncated; download or export it again");
  }
  proto.add_opset_import()->set_version(1);  // Implied until IR 3 brought imports.
}

std::optional<FileSpan> find_lifted(const onnx::TensorProto& proto, const std::vector<FileSpan>& spans) {
  std::optional<FileSpan> span;
  for (int i = 0; i < proto.unknown_fields().field_count(); ++i) {
    const google::protobuf::UnknownField& field = proto.unknown_fields().field(i);
    if (field.number() != kStandInField) continue;
    const bool ours = field.type() == google::protobuf::UnknownField::TYPE_VARINT && field.varint() < spans.size();
    if (!ours || span || proto.has_raw_data()) malformed("it has its data twice");
    span = spans[field.varint()];
  }
  return span;
}

Model read_model_file(const std::string& path, bool mending) {
  const FileStamp stamp = stamp_of(path);
  ThinFile file(path);
  if (mending) file.parse_all();
  onnx::ModelProto& proto = file.frame();
  std::vector<FileSpan> spans = file.spans();
  for (FileSpan& span : spans) span.path = stamp.path;
  require_imports(proto);

  ExternalReader external(path);
  bool typed_halves = false;
  const LocateTensor locate = [&](const onnx::TensorProto& tensor, std::int64_t bytes) {
    typed_halves |= tensor.data_type() == onnx::TensorProto::FLOAT16 && !tensor.int32_data().empty();
    return tensor.data_location() == onnx::TensorProto::EXTERNAL ? external.locate(tensor, bytes)
                                                                 : find_lifted(tensor, spans);
  };
  const Mends mends = mending ? mend_stored_tensors(*proto.mutable_graph(), locate) : Mends();
  Model model = read_model(proto, locate, {file.nodes(), file.initializers()});
  model.path = path;
  model.typed_halves = typed_halves;
  model.external_data = !external.stamps().empty();
  model.sources = external.stamps();
  model.sources.insert(model.sources.begin(), stamp);
  std::ranges::copy(mends.flaws, std::back_inserter(model.flaws));
  std::ranges::copy(mends.guesses, std::back_inserter(model.guesses));
  return model;
}

/// Looking for what to mend takes time, so only a file that cannot be read as it is pays for that.
Model read_model_file(const std::string& path) {
  try {
    return read_model_file(path, false);
  } catch (const InputError&) {
    return read_model_file(path, true);
  }
}

}  // namespace

Model load_model(const std::string& path) {
  try {
    return in_file(path, [&] { return read_model_file(path); });
  } catch (const std::bad_alloc&) {
    throw SystemError(cat(printable(path), ": there is too little memory to load it; allow the process more"));
  }
}

Model parse_model_text(std::string_view text) {
  const std::string terminated(text);
  onnx::ModelProto proto;
  const auto status = onnx::OnnxParser::Parse(proto, terminated.c_str());
  if (!status.IsOK()) throw InputError(printable(join(split(status.ErrorMessage(), '\n'), " ")));
  return read_model(proto, nullptr);
}

TensorPtr read_tensor_file(const std::string& path, std::string* name) {
  return in_file(path, [&] {
    Source source = Source::of_file(path);
    onnx::TensorProto proto;
    if (source.size() > kMostMessageBytes || !proto.ParseFromString(source.view(0, source.size())) ||
        proto.data_type() == 0) {
      throw InputError("it is no TensorProto, or is truncated; write it with onnx.save_tensor");
    }
    if (name) *name = proto.name();
    return from_proto(proto);
  });
}

}  // namespace onnxfit
