// Casts that other ops can do, or that need not be done.
#include "rewrite/carriers.h"

namespace onnxfit {
namespace {

DataType destination(const Match& cast) { return static_cast<DataType>(cast.integer("to")); }

Replacement cast_noop(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (x.type() != destination(node) && !x.produced_by("Cast")) return {};
  const Val shorter = b.cast(x, destination(node));
  const Node* cast = shorter.produced_by("Cast");
  return cast && cast->input(0) == x.value() ? Replacement() : shorter;
}

Replacement cast_like(Builder& b, const Match& node) {
  const DataType type = node.input(1).type();
  if (is_plain(type)) return b.cast(node.input(0), type);
  Attributes attributes = node.node().attributes;  // How to saturate and round for the 8-bit floats.
  attributes.emplace_back("to", type);
  return b.op("Cast", {node.input(0)}, attributes);
}

Replacement cast_to_bool(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (destination(node) != DataType::Bool || x.type() == DataType::Bool || !is_plain(x.type())) return {};
  return is_integer(x.type()) && x.range().min >= 0 ? x > 0 : ~b.equal(x, 0);
}

bool is_common(DataType type) { return type == DataType::Float || type == DataType::Int32 || type == DataType::Int64; }

Replacement cast_through(Builder& b, const Match& node) {
  Val x = node.input(0);
  const DataType type = destination(node);
  if (!is_plain(x.type()) || !is_plain(type) || (is_common(x.type()) && is_common(type))) return {};
  if (!b.computes_in(x.type()) || !b.computes_in(type) || type == DataType::Bool || x.type() == DataType::Bool)
    return {};
  const DataType between = b.choose<DataType>({DataType::Float, DataType::Int32});
  if (between == type || between == x.type()) return {};
  // Out of range, an integer wraps around, while a float has no defined Cast.
  if (is_integer(x.type()) && is_small_integer(type) && is_float(between)) {
    if (!is_common(x.type())) x = b.cast(x, DataType::Int32);
    x = wrap_around(b, x, type);
  }
  // An integer that float has to round is infinite in float16 anyway.
  const bool rounds_once = is_integer(x.type()) && type == DataType::Float16 && is_float(between);
  const bool truncates = is_float(x.type()) && is_small_integer(type) && is_integer(between);
  if (!fits(x, between) && !rounds_once && !truncates) return {};
  return b.op("Cast", {b.cast(x, between)}, {{"to", type}});
}

Replacement cast_truncate(Builder& b, const Match& node) {
  const Val whole = node.input(0);
  const Node* cast = whole.produced_by("Cast");
  if (!cast || !is_integer(whole.type()) || !is_float(destination(node))) return {};
  const Val x = b.val(cast->input(0));
  return is_float(x.type()) ? Replacement(b.cast(truncate(b, x), destination(node))) : Replacement();
}

Replacement index_uncast(Builder& b, const Match& node) {
  const Node* cast = node.input(1) ? node.input(1).produced_by("Cast") : nullptr;
  if (!cast) return {};
  Vals inputs = node.inputs();
  inputs[1] = b.val(cast->input(0));
  if (inputs[1].type() != DataType::Int32 && inputs[1].type() != DataType::Int64) return {};
  if (!fits(inputs[1], node.input(1).type())) return {};
  b.covers(*cast);
  return b.again(node, inputs);
}

}  // namespace

extern const Rule kCastNoop = {
    .name = "cast-noop",
    .ops = "Cast",
    .simplifies = true,
    .summary = "Drops a Cast that does nothing, and skips one on the way that loses nothing.",
    .details = R"(
    Cast<float>(x: float)                ->  x
    Cast<int32>(Cast<int64>(x: int32))   ->  x
)",
    .rewrite = cast_noop,
};

extern const Rule kCastLike = {
    .name = "cast-like",
    .ops = "CastLike",
    .simplifies = true,
    .summary = "Names the type that CastLike takes from its second input.",
    .details = R"(
    CastLike(x, y: float)  ->  Cast<float>(x)
)",
    .rewrite = cast_like,
};

extern const Rule kCastToBool = {
    .name = "cast-to-bool",
    .ops = "Cast",
    .summary = "Makes a bool of a number by comparing it with zero.",
    .details = R"(
    Cast<bool>(x)  ->  Not(Equal(x, 0))

NaN is true, as it is for Cast.
)",
    .rewrite = cast_to_bool,
};

extern const Rule kCastThrough = {
    .name = "cast-through",
    .ops = "Cast",
    .summary = "Casts by way of float or int32, where the target lacks the direct pair.",
    .details = R"(
    Cast<int32>(x: uint8)  ->  Cast<int32>(Cast<float>(x))
    Cast<uint8>(x: int32)  ->  Cast<uint8>(Cast<float>(x mod 256))
)",
    .rewrite = cast_through,
};

extern const Rule kCastTruncate = {
    .name = "cast-truncate",
    .ops = "Cast",
    .summary = "Drops a float's fraction without going through an integer type.",
    .details = R"(
    Cast<float>(Cast<int64>(x: float))  ->  Floor(Relu(x)) - Floor(Relu(-x))
)",
    .rewrite = cast_truncate,
};

extern const Rule kIndexUncast = {
    .name = "index-uncast",
    .ops = "Gather GatherElements ScatterElements",
    .stage = Stage::Idiom,
    .summary = "Drops the Cast of an index, where the op takes both int32 and int64.",
    .details = R"(
    Gather(x, Cast<int64>(i: int32))  ->  Gather(x, i)
)",
    .rewrite = index_uncast,
};

}  // namespace onnxfit
