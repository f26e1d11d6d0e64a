// How each op works on bounded tensors. One file has each family.
#pragma once

#include "passes/bounded/padder.h"

namespace onnxfit::bounded {

using Tensors = std::vector<Padded>;

/// Computes what stands for a node's outputs. `in` stands for its inputs, with an empty one for each that it omits.
using Carry = Tensors (*)(Builder& b, Padder& pad, const Match& node, Tensors in);

// Each is null for an op of another family.
const Carry* carry_source(Op op);
const Carry* carry_shaping(Op op);
const Carry* carry_slicing(Op op);
const Carry* carry_indexing(Op op);
const Carry* carry_computing(Op op);

Tensors elementwise(Builder& b, Padder& pad, const Match& node, Tensors in);
Tensors suppression(Builder& b, Padder& pad, const Match& node, Tensors in);
/// ATen's `index` by a mask that covers axes from `axis` on.
Padded select(Builder& b, Padder& pad, const Padded& x, const Padded& mask, int axis);

Padded gather(Builder& b, Padder& pad, Padded x, const Padded& indices, int axis);
/// With the tuples' axes from `axis` on.
Padded gather_tuples(Builder& b, Padder& pad, Padded x, Padded tuples, int axis);
/// As one axis, with the real elements first.
Padded flatten(Builder& b, Padder& pad, Padded x);

/// The node once more on the inputs' data. All its results have these rows.
Tensors once_more(Builder& b, const Match& node, const Tensors& in, const std::vector<const Rows*>& rows,
                  const Attributes& changes = {});

}  // namespace onnxfit::bounded
