// The steps of the changelog. Each takes a node across one change, up or down.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "opset/spelling.h"

namespace onnxfit::steps {

/// A step makes no constant with more elements than this, whatever sizes a model declares.
inline constexpr std::int64_t kMostElementsMade = std::int64_t{1} << 24;

/// For new attributes, inputs and outputs that the older version can do without only if they are defaults or omitted.
inline void optional_addition(Spelling& /*spelling*/) {}

// parameters.cpp: attributes that became inputs.
/// Moves an integer list between the attribute and the input, if the node has it.
void move_list(Spelling& s, const std::string& name, std::size_t index);
void clip_bounds(Spelling& s);
void dft_axis(Spelling& s);
void dropout_ratio(Spelling& s);
void pad_inputs(Spelling& s);
void reduction_axes(Spelling& s);
void slice_inputs(Spelling& s);
void split_input(Spelling& s);
void squeeze_axes(Spelling& s);
void top_k_input(Spelling& s);
void unsqueeze_axes(Spelling& s);
void upsample_scales_input(Spelling& s);

// axes.cpp: what axes and indices mean.
void negative_axis(Spelling& s);
void negative_axes(Spelling& s);
void negative_one_hot(Spelling& s);
void negative_scan_axes(Spelling& s);
void negative_scatter_indices(Spelling& s);
void negative_slice_axes(Spelling& s);
void negative_unsqueeze_axes(Spelling& s);
void pad_axes(Spelling& s);
void shape_slice(Spelling& s);
void softmax_axis(Spelling& s);
void top_k_order(Spelling& s);

// shapes.cpp: what shapes an op takes, and what it makes of them.
void attention_mask_length(Spelling& s);
void depth_to_space_mode(Spelling& s);
void gemm_bias(Spelling& s);
void group_norm_channels(Spelling& s);
void if_branch_shapes(Spelling& s);
void reshape_allow_zero(Spelling& s);
void split_parts(Spelling& s);
void variadic_broadcast(Spelling& s);

// modes.cpp: new and renamed modes.
void batch_norm_training(Spelling& s);
void constant_forms(Spelling& s);
void dropout_mask_type(Spelling& s);
void grid_sample_modes(Spelling& s);
void pad_wrap(Spelling& s);
void roi_align_coordinates(Spelling& s);
void scatter_min_max(Spelling& s);

// conversions.cpp: casts and quantization.
void cast_round_mode(Spelling& s);
void dequantize_output_type(Spelling& s);
void float8_saturation(Spelling& s);
void per_axis_quantization(Spelling& s);
void quantize_output_type(Spelling& s);
void quantize_precision(Spelling& s);
void range_stash_type(Spelling& s);

// pooling.cpp
void average_pool_overhang(Spelling& s);
void pool_ceil_and_dilations(Spelling& s);
void pool_count_include_pad(Spelling& s);
void pool_indices(Spelling& s);
void pool_last_window(Spelling& s);

// resize.cpp
void resize_axes_and_filters(Spelling& s);
void resize_coordinates(Spelling& s);
void resize_placeholders(Spelling& s);
void resize_symmetric(Spelling& s);

// legacy.cpp: up to opset 7, and Scan 8.
void batch_norm_consumed_inputs(Spelling& s);
void batch_norm_is_test(Spelling& s);
void cast_type_name(Spelling& s);
void concat_axis(Spelling& s);
void consumed_inputs(Spelling& s);
void dropout_is_test(Spelling& s);
void gemm_broadcast(Spelling& s);
void integer_norm(Spelling& s);
void numpy_broadcast(Spelling& s);
void output_sequence(Spelling& s);
void pad_attribute_name(Spelling& s);
void prelu_broadcast(Spelling& s);
void reshape_input(Spelling& s);
void scan_batches(Spelling& s);
void selu_defaults(Spelling& s);
void split_attribute(Spelling& s);
void tile_repeats(Spelling& s);
void upsample_scales_list(Spelling& s);

}  // namespace onnxfit::steps
