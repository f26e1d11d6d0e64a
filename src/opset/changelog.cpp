#include "opset/changelog.h"

#include <algorithm>
#include <vector>

#include "opset/changes/steps.h"

namespace onnxfit {
namespace {

using namespace steps;

constexpr Change kChanges[] = {
    // The same meaning in another form, or an addition that the older version cannot always express.
    {2, "GlobalLpPool LpPool", integer_norm},
    {2, "Pad", pad_attribute_name},
    {2, "Split", split_attribute},
    {3, "GRU", optional_addition},
    {4, "Concat", concat_axis},
    {5, "Reshape", reshape_input},
    {6,
     "Abs Add Ceil Clip Div Dropout Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu Log Max Mean Min Mul "
     "Neg PRelu Reciprocal Relu Sigmoid Sqrt Sub Sum Tanh",
     consumed_inputs},
    {6, "BatchNormalization", batch_norm_consumed_inputs},
    {6, "Cast", cast_type_name},
    {6, "Selu", selu_defaults},
    {7, "AveragePool", pool_count_include_pad},
    {7, "Gemm", gemm_broadcast},
    {7, "GRU LSTM RNN", output_sequence},
    {7, "Upsample", upsample_scales_list},
    {8, "MaxPool", pool_indices},
    {9, "BatchNormalization", optional_addition},
    {9, "Upsample", upsample_scales_input},
    {10, "AveragePool MaxPool", pool_ceil_and_dilations},
    {10, "Slice", slice_inputs},
    {10, "TopK", top_k_input},
    {11, "ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax Softmax Split", negative_axis},
    {11, "Clip", clip_bounds},
    {11, "Constant", optional_addition},
    {11, "DepthToSpace", depth_to_space_mode},
    {11, "Gemm", gemm_bias},
    {11, "Loop", optional_addition},
    {11, "Pad", pad_inputs},
    {11,
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare Squeeze",
     negative_axes},
    {11, "Scan", negative_scan_axes},
    {11, "Slice", negative_slice_axes},
    {11, "TopK", top_k_order},
    {11, "Unsqueeze", negative_unsqueeze_axes},
    {12, "ArgMax ArgMin GatherND", optional_addition},
    {12, "Constant", constant_forms},
    {12, "Dropout", dropout_ratio},
    {13, "DequantizeLinear QuantizeLinear", per_axis_quantization},
    {13, "ReduceSum", reduction_axes},
    {13, "Resize", resize_placeholders},
    {13, "Split", split_input},
    {13, "Squeeze", squeeze_axes},
    {13, "Unsqueeze", unsqueeze_axes},
    {14, "GRU LSTM RNN", optional_addition},
    {14, "Reshape", reshape_allow_zero},
    {15, "Shape", shape_slice},
    {16, "RoiAlign", roi_align_coordinates},
    {16, "ScatterElements ScatterND", optional_addition},
    {18, "LpPool", pool_ceil_and_dilations},
    {18, "OptionalHasElement", optional_addition},
    {18, "Pad", pad_axes},
    {18, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare",
     reduction_axes},
    {18, "Resize", resize_axes_and_filters},
    {18, "ScatterElements ScatterND", scatter_min_max},
    {18, "Split", split_parts},
    {19, "Cast CastLike QuantizeLinear", float8_saturation},
    {19, "Pad", pad_wrap},
    {19, "Resize", resize_symmetric},
    {20, "DFT", dft_axis},
    {20, "GridSample", grid_sample_modes},
    {21, "DequantizeLinear", optional_addition},
    {21, "QuantizeLinear", quantize_output_type},
    {23, "DequantizeLinear", dequantize_output_type},
    {23, "QuantizeLinear", quantize_precision},
    {27, "Range", range_stash_type},

    // The same form with another meaning. These cross only where the facts show that it makes no difference.
    {6, "Tile", tile_repeats},
    {7, "Add And Div Equal Greater Less Mul Or Pow Sub Xor", numpy_broadcast},
    {7, "BatchNormalization", batch_norm_is_test},
    {7, "Dropout", dropout_is_test},
    {7, "PRelu", prelu_broadcast},
    {8, "Max Mean Min Sum", variadic_broadcast},
    {9, "Scan", scan_batches},
    {10, "Dropout", dropout_mask_type},
    {11, "If", if_branch_shapes},
    {11, "OneHot", negative_one_hot},
    {11, "Resize", resize_coordinates},
    {11, "Scatter", negative_scatter_indices},
    {13, "Hardmax LogSoftmax Softmax", softmax_axis},
    {14, "BatchNormalization", batch_norm_training},
    {19, "AveragePool", average_pool_overhang},
    {21, "GroupNormalization", group_norm_channels},
    {22, "AveragePool LpPool MaxPool", pool_last_window},
    {24, "Attention", attention_mask_length},
    {24, "Cast CastLike", cast_round_mode},

    // Other types or other words. docs/opsets.md says why Gather and ConvTranspose of opset 11 are among them.
    {6, "Gemm", nullptr},
    {9, "Cast Constant Flatten Gemm Greater Less MatMul PRelu", nullptr},
    {10, "Upsample", nullptr},
    {11, "AveragePool Conv ConvTranspose Equal Gather LpPool MaxPool MaxUnpool NonMaxSuppression", nullptr},
    {12, "Clip Max MaxPool Min Pow ReduceMax ReduceMin", nullptr},
    {13,
     "Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Erf Exp Expand Flatten "
     "Floor Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN Less Log Loop MatMul Max Mean "
     "MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal ReduceL1 "
     "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare Relu Reshape "
     "ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss SpaceToDepth Sqrt Sub Sum "
     "Tanh Tile Transpose",
     nullptr},
    {14, "Add CumSum Div Identity Mul Relu Sub", nullptr},
    {15, "BatchNormalization Pow", nullptr},
    {16, "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan Where", nullptr},
    {18, "OptionalGetElement", nullptr},
    {19, "Constant DequantizeLinear Equal Identity If Loop Reshape Scan Shape Size", nullptr},
    {20, "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin", nullptr},
    {21,
     "Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad QLinearMatMul Reshape Scan Shape Size "
     "Squeeze Transpose Unsqueeze",
     nullptr},
    {22,
     "Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Dropout Elu EyeLike "
     "GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid HardSwish InstanceNormalization LSTM "
     "LpNormalization MaxRoiPool MaxUnpool Mish Multinomial NegativeLogLikelihoodLoss RNN RandomNormal "
     "RandomNormalLike RandomUniform RandomUniformLike RoiAlign Round Selu Sin Sinh Softplus Softsign Tan "
     "ThresholdedRelu",
     nullptr},
    {23,
     "Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad Reshape Scan Shape Size Squeeze "
     "Transpose Unsqueeze",
     nullptr},
    {24,
     "Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape Scan Shape "
     "Size SplitToSequence Squeeze TopK Transpose Unsqueeze",
     nullptr},
    {25,
     "Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape "
     "Scan Shape Size Squeeze Transpose Unsqueeze",
     nullptr},
};

const std::vector<const Change*>& by_version() {
  static const std::vector<const Change*> sorted = [] {
    std::vector<const Change*> changes;
    for (const Change& change : kChanges) changes.push_back(&change);
    std::ranges::stable_sort(changes, {}, &Change::version);
    return changes;
  }();
  return sorted;
}

}  // namespace

std::span<const Change> changelog() { return kChanges; }

const Change* find_change(Op op, int version) {
  const auto of_version = std::ranges::equal_range(by_version(), version, {}, &Change::version);
  const auto found = std::ranges::find_if(of_version, [&](const Change* change) { return change->ops.contains(op); });
  return found == of_version.end() ? nullptr : *found;
}

}  // namespace onnxfit
