// Ops of which little more is known here than their names. libonnx infers those that the standard has. Any other gives
// what the file declares, until a rule has replaced it.
#include "ops/registry.h"

namespace onnxfit::inference {

void define_others(Registry& ops) {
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
      "EfficientNMS_TRT TRT::EfficientNMS_TRT BatchedNMS_TRT TRT::BatchedNMS_TRT BatchedNMSDynamic_TRT "
      "TRT::BatchedNMSDynamic_TRT trt::EfficientNMS_TRT trt.plugins::EfficientNMS_TRT ModulatedDeformConv2d "
      "MultiscaleDeformableAttnPlugin_TRT",
      {});
}

}  // namespace onnxfit::inference
