// Ops of which little more is known here than their names. libonnx infers those that the standard has. Any other gives
// what the file declares, until a rule has replaced it.
#include "ops/registry.h"

namespace onnxfit::inference {

namespace {

/// TensorRT's NMS plugins give a count, and then boxes, scores and classes for a fixed number of rows.
void complete_detections(const Operands& in, Results& out) {
  const bool is_efficient = in.node.is("EfficientNMS_TRT");
  const std::int64_t rows = in.integer(is_efficient ? "max_output_boxes" : "keepTopK", 0);
  if (out.size() != 4 || rows <= 0 || in[0].rank().value_or(0) < 3) return;
  const Dim images = in[0].shape->front();
  complete(out[0], DataType::Int32, in.node.is("BatchedNMS_TRT") ? Shape{images} : Shape{images, 1});
  complete(out[1], in[0].type, Shape{images, rows, 4});
  complete(out[2], in[0].type, Shape{images, rows});
  complete(out[3], is_efficient ? DataType::Int32 : in[0].type, Shape{images, rows});
}

}  // namespace

void define_others(Registry& ops) {
  ops.define("EfficientNMS_TRT BatchedNMS_TRT BatchedNMSDynamic_TRT", {.complete = complete_detections});
  ops.define("StringSplit StringNormalizer ImageDecoder", {.traits = kSizedByData});
  ops.define("RegexFullMatch StringConcat TfIdfVectorizer", {});
  // What exporters leave unconverted.
  ops.define("ATen org.pytorch.aten::ATen GatherV2", {});
  // OpenMMLab's ops, and TensorRT's plugins.
  ops.define(
      "mmcv::MMCVDeformConv2d mmcv::MMCVModulatedDeformConv2d mmcv::MMCVRoiAlign mmcv::NonMaxSuppression "
      "mmcv::grid_sampler mmdeploy::MMCVDeformConv2d mmdeploy::MMCVModulatedDeformConv2d "
      "mmdeploy::grid_sampler mmdeploy::GatherTopk mmdeploy::TRTBatchedNMS mmdeploy::TRTInstanceNormalization "
      "mmdeploy::TRTBicubicInterpolate mmdeploy::ScaledDotProductAttentionTRT mmdeploy::Mark mmdeploy::GridPriorsTRT "
      "mmdeploy::MMCVMultiLevelRoiAlign mmdeploy::MMCVMultiScaleDeformableAttention",
      {});
  ops.define(
      "TRT::EfficientNMS_TRT TRT::BatchedNMS_TRT "
      "TRT::BatchedNMSDynamic_TRT trt::EfficientNMS_TRT trt.plugins::EfficientNMS_TRT ModulatedDeformConv2d "
      "MultiscaleDeformableAttnPlugin_TRT",
      {});
}

}  // namespace onnxfit::inference
