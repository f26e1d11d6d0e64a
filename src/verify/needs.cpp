#include "verify/needs.h"

#include <algorithm>

#include "analysis/selection.h"
#include "verify/need_list.h"

namespace onnxfit::verify {
namespace {

using inference::require;
using inference::resolve_axis;

Shape leading_axes(const Shape& shape, std::int64_t count) {
  return {shape.begin(), shape.begin() + std::clamp<std::int64_t>(count, 0, std::ssize(shape))};
}

void elementwise_needs(Needs& n) {
  Shape whole;
  for (std::size_t i = 0; i < n.count(); ++i) {
    if (n.has(i) && n[i].shape) n.broadcast(n.shape(i), whole);
  }
}

void matmul_needs(Needs& n) {
  const std::size_t right = n.node.is("QLinearMatMul") ? 3 : 1;
  n.equal(n.size(0, -1), n.size(right, n.shape(right).size() > 1 ? -2 : 0));
  Shape batch = leading_axes(n.shape(0), std::ssize(n.shape(0)) - 2);
  n.broadcast(leading_axes(n.shape(right), std::ssize(n.shape(right)) - 2), batch);
}

void gemm_needs(Needs& n) {
  const std::int64_t rows = n.integer("transA", 0) != 0 ? 1 : 0;
  const std::int64_t columns = n.integer("transB", 0) != 0 ? 0 : 1;
  n.equal(n.size(0, 1 - rows), n.size(1, 1 - columns));
  n.spreads(2, {n.size(0, rows), n.size(1, columns)});
}

void window_needs(Needs& n, const Shape& kernel) {
  if (n.text("auto_pad", "").starts_with("SAME")) return;
  const Ints pads = n.integers("pads", Ints(2 * kernel.size()));
  const Ints dilations = n.integers("dilations", Ints(kernel.size(), 1));
  require(pads.size() == 2 * kernel.size() && dilations.size() == kernel.size());
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    n.at_least(n.size(0, i + 2) + pads[i] + pads[kernel.size() + i], (kernel[i] - 1) * dilations[i] + 1);
  }
}

/// The sizes of the weights after the first two, which a node may state again.
Shape kernel_of(Needs& n, std::size_t weights) {
  require(n.shape(weights).size() > 2);
  Shape kernel(n.shape(weights).begin() + 2, n.shape(weights).end());
  const Ints stated = n.integers("kernel_shape", {});
  n.equal(kernel, {stated.begin(), stated.end()});
  return kernel;
}

void conv_needs(Needs& n) {
  const std::size_t weights = n.node.is("QLinearConv") ? 3 : 1;
  const std::size_t bias = n.node.is("QLinearConv") ? 8 : n.node.is("DeformConv") ? 3 : 2;
  n.equal(n.size(0, 1), n.size(weights, 1) * n.integer("group", 1));
  n.multiple(n.size(weights, 0), n.integer("group", 1));
  if (n.has(bias) && !n.node.is("ConvInteger")) n.equal(n.size(bias, 0), n.size(weights, 0));
  window_needs(n, kernel_of(n, weights));
}

void conv_transpose_needs(Needs& n) {
  n.match({".c*", "c*"});
  n.multiple(n.size(1, 0), n.integer("group", 1));
  if (n.has(2)) n.equal(n.size(2, 0), n.size(1, 1) * n.integer("group", 1));
  kernel_of(n, 1);
}

void deform_conv_needs(Needs& n) {
  conv_needs(n);
  require(n.node.output() && n.node.output()->facts.shape && n.node.output()->facts.rank() > 2);
  Shape taps = *n.node.output()->facts.shape;
  taps[1] = product(kernel_of(n, 1)) * n.integer("offset_group", 1);
  n.multiple(n.size(0, 1), n.integer("offset_group", 1));
  if (n.has(4)) n.equal(n.shape(4), taps);
  taps[1] = taps[1] * (std::ssize(taps) - 2);
  n.equal(n.shape(2), taps);
}

void col2im_needs(Needs& n) {
  const Ints image = n.static_list("image_shape", 1).value_or(Ints{});
  const Ints block = n.static_list("block_shape", 2).value_or(Ints{});
  const std::size_t axes = image.size();
  const Ints pads = n.integers("pads", Ints(2 * axes));
  const Ints strides = n.integers("strides", Ints(axes, 1));
  const Ints dilations = n.integers("dilations", Ints(axes, 1));
  require(axes > 0 && block.size() == axes && pads.size() == 2 * axes && strides.size() == axes &&
          dilations.size() == axes);
  Dim places = 1;
  for (std::size_t i = 0; i < axes; ++i) {
    const Dim room = Dim(image[i]) + pads[i] + pads[axes + i] - (Dim(block[i]) - 1) * dilations[i] - 1;
    require(strides[i] > 0 && room.is_static());
    places = places * (Dim(*room.value() / strides[i]) + 1);
  }
  n.multiple(n.size(0, 1), product({block.begin(), block.end()}));
  n.equal(n.size(0, 2), places);
}

void recurrent_needs(Needs& n) {
  const std::int64_t gates = n.node.is("LSTM") ? 4 : n.node.is("GRU") ? 3 : 1;
  const Dim hidden = n.node.attribute("hidden_size") ? n.integer("hidden_size", 0) : n.size(2, 2);
  const Dim directions = n.text("direction", "") == "bidirectional" ? 2 : 1;
  n.equal(n.shape(1), {directions, hidden * gates, n.size(0, 2)});
  n.equal(n.shape(2), {directions, hidden * gates, hidden});
  if (n.has(3)) n.equal(n.shape(3), {directions, hidden * gates * 2});
  if (n.has(7)) n.equal(n.shape(7), {directions, hidden * 3});
  if (n.integer("layout", 0) == 0) n.match({".b.", "", "d.h", "", "b", "dbh", "dbh"});
}

void affine_grid_needs(Needs& n) {
  const Shape size = n.elements(1).value_or(Shape{});
  require(size.size() > 2);
  n.equal(n.shape(0), {size[0], std::ssize(size) - 2, std::ssize(size) - 1});
}

void pool_needs(Needs& n) {
  const Ints kernel = n.integers("kernel_shape", {});
  window_needs(n, {kernel.begin(), kernel.end()});
}

void concat_needs(Needs& n) {
  const std::size_t along = resolve_axis(n.integer("axis", 1), n.shape(0).size());
  for (std::size_t i = 1; i < n.count(); ++i) {
    for (std::size_t axis = 0; n[i].shape && axis < n.shape(0).size(); ++axis) {
      if (axis != along) n.equal(n.size(i, axis), n.size(0, axis));
    }
  }
}

void reshape_needs(Needs& n) {
  Shape request = n.list("shape", 1).value_or(Shape{Dim::unknown()});
  for (std::size_t axis = 0; axis < request.size(); ++axis) {
    if (request[axis] == 0 && n.integer("allowzero", 0) == 0) request[axis] = n.size(0, axis);
  }
  if (std::erase(request, Dim(-1)) > 0) return n.multiple(product(n.shape(0)), product(request));
  n.equal(product(n.shape(0)), product(request));
}

void split_needs(Needs& n) {
  const Dim whole = n.size(0, n.integer("axis", 0));
  const auto parts = std::ssize(n.node.outputs());
  if (!n.has_list("split", 1)) return n.node.opset < 18 ? n.multiple(whole, parts) : n.at_least(whole, parts);
  Dim total = 0;
  for (const Dim& size : n.list("split", 1).value_or(Shape{Dim::unknown()})) total = total + size;
  n.equal(whole, total);
}

/// ONNX Runtime reads outside a tensor that is too short for such a margin, and raises no error.
void pad_needs(Needs& n) {
  if (const std::string_view mode = n.text("mode", ""); mode != "reflect" && mode != "wrap") return;
  const std::int64_t rank = std::ssize(n.shape(0));
  const std::optional<Ints> axes = n.has(3) ? n.static_list("axes", 3) : std::nullopt;
  const std::int64_t count = axes ? std::ssize(*axes) : rank;
  const Ints pads = n.static_list("pads", 1).value_or(Ints(2 * count, 1));
  require(std::ssize(pads) == 2 * count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t margin = std::clamp<std::int64_t>(std::max(pads[i], pads[count + i]), 0, 1 << 30);
    n.at_least(n.size(0, axes ? (*axes)[i] : i), margin > 0 ? margin + 1 : 0);
  }
}

/// The length of an axis that the indices in input 1 need: those from `first` on, in steps of `stride`.
Dim index_reach(const Needs& n, std::int64_t first = 0, std::int64_t stride = 1) {
  const TensorPtr& indices = n[1].constant;
  if (!indices || !is_integer(indices->type()) || indices->size() > inference::kMostConstantElements)
    return Dim::unknown();
  std::int64_t reach = 0;
  for (std::int64_t i = first; i < indices->size(); i += stride) {
    const std::int64_t index = std::clamp<std::int64_t>(indices->integer(i), -(1 << 30), 1 << 30);
    reach = std::max({reach, index + 1, -index});
  }
  return reach;
}

void gather_needs(Needs& n) { n.at_least(n.size(0, n.integer("axis", 0)), index_reach(n)); }

void components_needs(Needs& n, std::int64_t batch) {
  const std::int64_t depth = n.size(1, -1).value().value_or(0);
  for (std::int64_t i = 0; i < depth; ++i) n.at_least(n.size(0, batch + i), index_reach(n, i, depth));
}

void elements_needs(Needs& n) {
  const std::size_t along = resolve_axis(n.integer("axis", 0), n.shape(0).size());
  for (std::size_t axis = 0; axis < n.shape(0).size(); ++axis) {
    n.at_least(n.size(0, axis), axis == along ? index_reach(n) : n.size(1, axis));
  }
  if (n.has(2)) n.equal(n.shape(2), n.shape(1));
}

void gather_nd_needs(Needs& n) {
  const std::int64_t batch = n.integer("batch_dims", 0);
  n.equal(leading_axes(n.shape(1), batch), n.shape(0));
  if (!n.node.is("GatherND")) return;
  n.at_least(Dim(std::ssize(n.shape(0))) - batch, n.size(1, -1));
  components_needs(n, batch);
}

void scatter_nd_needs(Needs& n) {
  Shape updates = leading_axes(n.shape(1), std::ssize(n.shape(1)) - 1);
  const std::int64_t kept = std::ssize(n.shape(2)) - std::ssize(updates);
  require(kept >= 0 && kept <= std::ssize(n.shape(0)));
  n.equal(n.size(1, -1), std::ssize(n.shape(0)) - kept);
  updates.insert(updates.end(), n.shape(0).end() - kept, n.shape(0).end());
  n.equal(n.shape(2), updates);
  components_needs(n, 0);
}

void attention_needs(Needs& n) {
  const auto by_heads = [&](std::size_t input, std::string_view attribute) -> Shape {
    if (n.shape(input).size() == 4) return n.shape(input);
    const std::int64_t heads = std::max<std::int64_t>(n.integer(attribute, 1), 1);
    const Dim width = n.size(input, 2);
    n.multiple(width, heads);
    return {n.size(input, 0), heads, n.size(input, 1), width.is_static() ? *width.value() / heads : width};
  };
  const Shape query = by_heads(0, "q_num_heads");
  const Shape key = by_heads(1, "kv_num_heads");
  n.match(query, "b..d");
  n.match(key, "bgkd");
  n.match(by_heads(2, "kv_num_heads"), "bgke");
  n.match({"", "", "", "", "bgpd", "bgpe", "b"});
  n.multiple(query[1], key[1]);
  if (!n.has(3)) return;
  const Dim total = key[2] + (n.has(4) ? n.size(4, 2) : 0);
  n.equal(n.size(3, -1), total);
  n.spreads(3, {query[0], query[1], query[2], total});
}

/// The cache grows by the new positions. Only a batch of one can add several to a cache that is not empty.
void group_query_needs(Needs& n) {
  n.match({"bs.", "bs.", "bs.", "bgpd", "bgpd", "b"});
  const Dim past = n.has(3) ? n.size(3, 2) : 0;
  n.equal(n.element(6).value_or(Dim::unknown()), past + n.size(0, 1));
  if (past != 0 && n.size(0, 1) != 1) n.equal(n.size(0, 0), 1);
  const Dim groups = n.integer("kv_num_heads", 1);
  const Dim heads = Dim(n.integer("num_heads", 1)) + (n.has(1) ? 0 : groups * 2);
  if (!n.has(3)) return;
  n.equal(n.size(3, 1), groups);
  n.equal(n.size(3, 3), n.size(0, 2).divided_by(heads).value_or(Dim::unknown()));
}

void rotary_needs(Needs& n) {
  n.match({n.shape(0).size() == 4 ? "b.sd" : "bs.", n.has(3) ? "ph" : "bsh", n.has(3) ? "ph" : "bsh", "bs"});
  const std::int64_t rotated = n.integer("rotary_embedding_dim", 0);
  const std::int64_t heads = n.shape(0).size() == 4 ? 1 : n.integer("num_heads", 1);
  if (rotated == 0) return n.equal(n.size(0, -1), n.size(1, -1) * 2 * heads);
  n.equal(n.size(1, -1) * 2, rotated);
  n.multiple(n.size(0, -1), heads);
  n.at_least(n.size(0, -1), Dim(rotated) * heads);
}

void loss_needs(Needs& n) {
  Shape labels = n.shape(0);
  n.match({".c*", "", "c"});
  require(labels.size() > 1);
  labels.erase(labels.begin() + 1);
  n.equal(n.shape(1), labels);
}

void scale_needs(Needs& n) {
  n.spreads(1, n.shape(0));
  n.spreads(2, n.shape(0));
}

void quantize_needs(Needs& n) {
  if (n.shape(1).size() == 1 && n.integer("block_size", 0) == 0) n.spreads(1, {n.size(0, n.integer("axis", 1))});
  if (n.has(2)) n.equal(n.shape(2), n.shape(1));
}

void blocks_needs(Needs& n) {
  const Dim block = n.integer("blocksize", 1);
  if (n.node.is("DepthToSpace")) return n.multiple(n.size(0, 1), block * block);
  for (const int axis : {2, 3}) n.multiple(n.size(0, axis), block);
}

void squeeze_needs(Needs& n) {
  for (const std::int64_t axis : n.static_list("axes", 1).value_or(Ints{})) n.equal(n.size(0, axis), 1);
}

void expand_needs(Needs& n) {
  Shape whole = n.elements(1).value_or(Shape{});
  n.broadcast(n.shape(0), whole);
}

void top_k_needs(Needs& n) {
  n.at_least(n.size(0, n.integer("axis", -1)), n.has(1) ? n.element(1).value_or(1) : n.integer("k", 1));
}

constexpr auto kNeeds = std::to_array<std::pair<OpSet, void (*)(Needs&)>>({
    {"MatMul MatMulInteger QLinearMatMul", matmul_needs},
    {"Gemm", gemm_needs},
    {"Conv ConvInteger QLinearConv", conv_needs},
    {"MaxPool AveragePool LpPool", pool_needs},
    {"Concat", concat_needs},
    {"Reshape", reshape_needs},
    {"Split", split_needs},
    {"Squeeze", squeeze_needs},
    {"Expand", expand_needs},
    {"Pad", pad_needs},
    {"TopK", top_k_needs},
    {"Gather", gather_needs},
    {"GatherElements Scatter ScatterElements", elements_needs},
    {"GatherND GatherV2", gather_nd_needs},
    {"ScatterND", scatter_nd_needs},
    {"Attention", attention_needs},
    {"com.microsoft::GroupQueryAttention", group_query_needs},
    {"com.microsoft::MultiHeadAttention", [](Needs& n) { n.match({"b*", "bk.", "bk.", "", "b*", "", "bhpd", "bhpe"}); }},
    {"com.microsoft::RotaryEmbedding", [](Needs& n) { n.match({n.shape(0).size() == 4 ? "b.s." : "bs.", "bs"}); }},
    {"RotaryEmbedding", rotary_needs},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", loss_needs},
    {"LayerNormalization RMSNormalization PRelu", scale_needs},
    {"QuantizeLinear DequantizeLinear", quantize_needs},
    {"DepthToSpace SpaceToDepth", blocks_needs},
    {"ConvTranspose", conv_transpose_needs},
    {"DeformConv", deform_conv_needs},
    {"Col2Im", col2im_needs},
    {"AffineGrid", affine_grid_needs},
    {"BatchNormalization InstanceNormalization", [](Needs& n) { n.match({".c*", "c", "c", "c", "c"}); }},
    {"GroupNormalization", [](Needs& n) { n.match({n.node.opset < 21 ? "" : ".c*", "c", "c"}); }},
    {"LSTM GRU RNN", recurrent_needs},
    {"GridSample", [](Needs& n) { n.match({"b*", "b*"}); }},
    {"RoiAlign", [](Needs& n) { n.match({"", "k4", "k"}); }},
    {"NonMaxSuppression", [](Needs& n) { n.match({"bn4", "b.n"}); }},
    {"Det", [](Needs& n) { n.match({"*nn"}); }},
    {"TensorScatter", [](Needs& n) { n.match({"b*", "b*", "b"}); }},
    {"MaxUnpool", [](Needs& n) { n.equal(n.shape(1), n.shape(0)); }},
    {"ReverseSequence", [](Needs& n) { n.equal(n.size(1, 0), n.size(0, n.integer("batch_axis", 1))); }},
    {"STFT", [](Needs& n) { n.at_least(n.size(0, 1), n.has(2) ? n.size(2, 0) : n.element(3).value_or(1)); }},
    {"Compress",
     [](Needs& n) {
       n.at_least(n.node.attribute("axis") ? n.size(0, n.integer("axis", 0)) : product(n.shape(0)), n.size(1, 0));
     }},
});

}  // namespace

bool Need::is_met() const {
  if (!is_known()) return true;
  const std::int64_t a = *have.value();
  const std::int64_t b = *want.value();
  switch (kind) {
    case Kind::Equal:
      return a == b;
    case Kind::Broadcast:
      return a == b || a == 1 || b == 1;
    case Kind::AtLeast:
      return a >= b;
    case Kind::Multiple:
      return b > 0 && a % b == 0;
    default:
      return false;
  }
}

std::vector<Need> needs_of(const Node& node) {
  Needs needs(node);
  const auto* add = find_row(kNeeds, node.op);
  try {
    if (add) (*add)(needs);
    if (!add && node.inputs().size() > 1 && node.opset >= 7 && is_elementwise(node)) elementwise_needs(needs);
  } catch (const inference::CannotRun&) {
    return std::move(needs.all);
  }
  return std::move(needs.all);
}

}  // namespace onnxfit::verify
