// Casts that other ops can do, or that need not be done.
#include "rewrite/builder.h"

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

Replacement cast_from_bool(Builder& b, const Match& node) {
  const DataType type = destination(node);
  if (node.input(0).type() != DataType::Bool || type == DataType::Bool || !is_plain(type)) return {};
  return b.where(node.input(0), b.scalar(1, type), 0);
}

Replacement cast_to_bool(Builder& b, const Match& node) {
  const Val x = node.input(0);
  if (destination(node) != DataType::Bool || x.type() == DataType::Bool || !is_plain(x.type())) return {};
  return is_integer(x.type()) && x.range().min >= 0 ? x > 0 : ~b.equal(x, 0);
}

}  // namespace

extern const Rule kCastNoop = {
    .name = "cast-noop",
    .ops = "Cast",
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
    .summary = "Names the type that CastLike takes from its second input.",
    .details = R"(
    CastLike(x, y: float)  ->  Cast<float>(x)
)",
    .rewrite = cast_like,
};

extern const Rule kCastFromBool = {
    .name = "cast-from-bool",
    .ops = "Cast",
    .summary = "Makes a number of a bool with Where.",
    .details = R"(
    Cast<float>(mask)  ->  Where(mask, 1, 0)
)",
    .rewrite = cast_from_bool,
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

}  // namespace onnxfit
