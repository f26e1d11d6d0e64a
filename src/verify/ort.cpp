#include "verify/ort.h"

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "onnxfit/error.h"
#include "platform/host.h"
#include "support/text.h"

namespace onnxfit::ort {
namespace {

// The oldest API that has all we call, so that releases from 1.16 on will do.
constexpr int kApiVersion = 16;

struct Opened : Library {
  const OrtApi* api = nullptr;
};

Opened open_library() try {
  std::string file = platform::environment("ONNXFIT_ONNXRUNTIME");
  if (file.empty()) file = platform::library_file("onnxruntime", 1);
  // Microsoft's later builds report their use unless they find this.
  platform::set_environment("ORT_DISABLE_TELEMETRY", "1");
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(platform::load_function(file, "OrtGetApiBase"));
  if (!entry) throw SystemError("the file is another library");
  const OrtApi* api = entry()->GetApi(kApiVersion);
  if (!api) throw SystemError(cat("version ", entry()->GetVersionString(), " is too old"));
  return {{.version = entry()->GetVersionString()}, api};
} catch (const SystemError& error) {
  return {{cat("ONNX Runtime cannot be loaded (", error.what(), "); set ONNXFIT_ONNXRUNTIME to its library file")}};
}

const Opened& opened() {
  static const Opened once = open_library();
  return once;
}

const OrtApi& api() {
  if (!opened().api) throw Error(opened().problem);
  return *opened().api;
}

void check(OrtStatus* status) {
  if (!status) return;
  const std::string message = api().GetErrorMessage(status);
  api().ReleaseStatus(status);
  throw Error(message);
}

/// Calls a function of the API, and returns what it wrote to its last parameter.
template <typename Result, typename Function, typename... Arguments>
Result call(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

using ValuePtr = std::shared_ptr<OrtValue>;
ValuePtr own(OrtValue* value) { return {value, api().ReleaseValue}; }

OrtAllocator* allocator() { return call<OrtAllocator*>(api().GetAllocatorWithDefaultOptions); }

OrtEnv* environment() {
  // It starts no threads, so forked children can share it. It lasts as long as the process.
  static auto* const env = [] {
    auto* made = call<OrtEnv*>(api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "onnxfit");
    check(api().DisableTelemetryEvents(made));
    return made;
  }();
  return env;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

/// The API numbers types as ONNX does, but for these. It had the first two before it had the third.
constexpr auto kOwnNumbers = std::to_array<std::pair<DataType, int>>({
    {DataType::UInt2, 24},
    {DataType::Int2, 25},
    {DataType::Float8E8M0, 26},
});

DataType to_data_type(int number) {
  if (number >= kDataTypeCount) throw Error(cat("reading its element type ", number, " is not implemented"));
  const auto* own = std::ranges::find(kOwnNumbers, number, &std::pair<DataType, int>::second);
  return own == kOwnNumbers.end() ? static_cast<DataType>(number) : own->first;
}

using TensorInfo = std::shared_ptr<OrtTensorTypeAndShapeInfo>;

TensorInfo info_of(const OrtValue* value) {
  return {call<OrtTensorTypeAndShapeInfo*>(api().GetTensorTypeAndShape, value), api().ReleaseTensorTypeAndShapeInfo};
}

DataType type_in(const TensorInfo& info) {
  return to_data_type(call<ONNXTensorElementDataType>(api().GetTensorElementType, info.get()));
}

/// Some releases give out their own numbers and take in those of ONNX, so a trial has to tell.
ONNXTensorElementDataType to_element_type(DataType type) {
  const auto* other = std::ranges::find(kOwnNumbers, type, &std::pair<DataType, int>::first);
  const auto standard = static_cast<ONNXTensorElementDataType>(type);
  if (other == kOwnNumbers.end()) return standard;
  const auto number = static_cast<ONNXTensorElementDataType>(other->second);
  try {
    const ValuePtr trial = own(call<OrtValue*>(api().CreateTensorAsOrtValue, allocator(), nullptr, 0, number));
    return type_in(info_of(trial.get())) == type ? number : standard;
  } catch (const Error&) {
    return standard;
  }
}

/// With `borrow`, the value points into the tensor.
ValuePtr to_value(const Tensor& tensor, bool borrow) {
  const auto type = to_element_type(tensor.type());
  const Ints& dims = tensor.dims();
  const std::string_view bytes = tensor.bytes();
  if (borrow && !bytes.empty()) {
    const auto* memory = call<const OrtMemoryInfo*>(api().AllocatorGetInfo, allocator());
    return own(call<OrtValue*>(api().CreateTensorWithDataAsOrtValue, memory, const_cast<char*>(bytes.data()),
                               bytes.size(), dims.data(), dims.size(), type));
  }
  ValuePtr value = own(call<OrtValue*>(api().CreateTensorAsOrtValue, allocator(), dims.data(), dims.size(), type));
  if (tensor.type() == DataType::String) {
    check(api().FillStringTensor(value.get(), c_strings(tensor.strings()).data(), tensor.strings().size()));
  } else if (!bytes.empty()) {
    std::memcpy(call<void*>(api().GetTensorMutableData, value.get()), bytes.data(), bytes.size());
  }
  return value;
}

ValuePtr to_value(const Datum& datum) {
  if (datum.kind == Datum::Kind::Tensor) return to_value(*datum.tensor(), true);
  std::vector<ValuePtr> items;
  std::vector<const OrtValue*> pointers;
  pointers.reserve(datum.items.size());
  for (const TensorPtr& item : datum.items) pointers.push_back(items.emplace_back(to_value(*item, false)).get());
  return own(call<OrtValue*>(api().CreateValue, pointers.data(), pointers.size(), ONNX_TYPE_SEQUENCE));
}

TensorPtr to_tensor(OrtValue* value) {
  const TensorInfo info = info_of(value);
  const DataType type = type_in(info);
  Ints dims(call<std::size_t>(api().GetDimensionsCount, info.get()));
  check(api().GetDimensions(info.get(), dims.data(), dims.size()));
  const auto count = call<std::size_t>(api().GetTensorShapeElementCount, info.get());

  if (type == DataType::String) {
    std::vector<std::string> strings(count);
    for (std::size_t i = 0; i < count; ++i) {
      strings[i].resize(call<std::size_t>(api().GetStringTensorElementLength, value, i));
      check(api().GetStringTensorElement(value, strings[i].size(), i, strings[i].data()));
    }
    return Tensor::of_strings(dims, std::move(strings));
  }
  const std::size_t length = (count * bit_width(type) + 7) / 8;
  if (length == 0) return Tensor::of_bytes(type, dims, "");
  return Tensor::of_bytes(type, dims, {static_cast<char*>(call<void*>(api().GetTensorMutableData, value)), length});
}

Datum to_datum(OrtValue* value) {
  if (!value || call<int>(api().HasValue, value) == 0) return {};
  const auto kind = call<ONNXType>(api().GetValueType, value);
  if (kind == ONNX_TYPE_TENSOR) return to_tensor(value);
  if (kind != ONNX_TYPE_SEQUENCE) return {Datum::Kind::Opaque, {}};
  std::vector<TensorPtr> items(call<std::size_t>(api().GetValueCount, value));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const ValuePtr item = own(call<OrtValue*>(api().GetValue, value, static_cast<int>(i), allocator()));
    if (call<ONNXType>(api().GetValueType, item.get()) != ONNX_TYPE_TENSOR) return {Datum::Kind::Opaque, {}};
    items[i] = to_tensor(item.get());
  }
  return {Datum::Kind::Sequence, std::move(items)};
}

template <typename Count, typename Name>
std::vector<std::string> names(const OrtSession* session, Count count, Name name) {
  std::vector<std::string> all(call<std::size_t>(count, session));
  for (std::size_t i = 0; i < all.size(); ++i) {
    char* text = call<char*>(name, session, i, allocator());
    all[i] = text;
    check(api().AllocatorFree(allocator(), text));
  }
  return all;
}

}  // namespace

const Library& library() { return opened(); }

LoadedModel::LoadedModel(const std::string& path, const std::string& bytes, bool threaded) {
  const std::shared_ptr<OrtSessionOptions> owner(call<OrtSessionOptions*>(api().CreateSessionOptions),
                                                 api().ReleaseSessionOptions);
  OrtSessionOptions* options = owner.get();
  check(api().SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
  check(api().SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
  check(api().SetIntraOpNumThreads(options, threaded ? 0 : 1));
  // Each of these spends memory to speed up runs after the first few.
  check(api().DisableCpuMemArena(options));
  check(api().DisableMemPattern(options));
  check(api().AddSessionConfigEntry(options, "session.disable_prepacking", "1"));

  auto* session =
      path.empty() ? call<OrtSession*>(api().CreateSessionFromArray, environment(), bytes.data(), bytes.size(), options)
                   : call<OrtSession*>(api().CreateSession, environment(), path.c_str(), options);
  session_ = {session, api().ReleaseSession};
}

Data LoadedModel::run(const Data& inputs) const {
  std::vector<std::string> fed;
  std::vector<ValuePtr> owned;
  std::vector<const OrtValue*> values;
  for (const std::string& name : names(session_.get(), api().SessionGetInputCount, api().SessionGetInputName)) {
    const auto found = inputs.find(name);
    if (found == inputs.end() || found->second.kind == Datum::Kind::Absent) continue;
    fed.push_back(name);
    values.push_back(owned.emplace_back(to_value(found->second)).get());
  }

  const std::vector<std::string> wanted =
      names(session_.get(), api().SessionGetOutputCount, api().SessionGetOutputName);
  std::vector<OrtValue*> results(wanted.size());
  check(api().Run(session_.get(), nullptr, c_strings(fed).data(), values.data(), values.size(),
                  c_strings(wanted).data(), wanted.size(), results.data()));
  Data outputs;
  for (std::size_t i = 0; i < wanted.size(); ++i) outputs[wanted[i]] = to_datum(own(results[i]).get());
  return outputs;
}

}  // namespace onnxfit::ort
