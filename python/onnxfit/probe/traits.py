"""The vocabulary in which failures are explained.

A trait is a term of the target files' condition language. That is so nearly Python that the same text is evaluated
here, on the facts of the nodes that were tried.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any, Literal

import onnx
from onnx import AttributeProto

from onnxfit.probe.facts import NodeFacts, ValueFacts, plain_value, schema_of, versions_of

# How far-fetched a trait is as the cause of a failure.
LIKELY, PLAUSIBLE, REMOTE, LAST_RESORT = 1.0, 1.6, 2.5, 4.0
BROADCASTING = {
    *("Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Equal", "Greater", "GreaterOrEqual"),
    *("Less", "LessOrEqual", "Max", "Mean", "Min", "Mod", "Mul", "Or", "Pow", "PRelu", "Sub", "Sum", "Where", "Xor"),
}
INDICES = {"indices", "target", "position_ids", "write_indices"}
WINDOWED = {"AveragePool", "Conv", "ConvInteger", "ConvTranspose", "LpPool", "MaxPool", "QLinearConv"}
LISTS = ("axes", "pads", "starts", "ends", "steps", "split", "repeats", "shape")  # Attributes at one opset, or inputs.
AXES = "any(i in range(in0.rank): {})"
OWN_TRAITS = {
    "Conv ConvTranspose": [
        ("depthwise", "attr.group == in0.shape[1]", "it [has|lacks] a group for each channel"),
        ("same-channels", "out0.shape[1] == in0.shape[1]", "it [keeps|changes] the number of channels"),
        ("pointwise", "max(in1.shape[2:]) == 1", "its kernel [is|is not] of size 1"),
    ],
    "AveragePool LpPool MaxPool": [
        ("wide-pads", "max(attr.pads) >= min(attr.kernel_shape)", "a pad [is|is not] as wide as its kernel"),
        ("wide-strides", "max(attr.strides) > min(attr.kernel_shape)", "a stride [is|is not] longer than its kernel"),
    ],
    "Resize Upsample Pad Tile": [
        ("leading-axes", "in0.shape[:2] != out0.shape[:2]", "it [changes|keeps] the first two axes"),
    ],
    "Resize Upsample": [
        ("shrinks", AXES.format("out0.shape[i] < in0.shape[i]"), "[an|no] axis shrinks"),
        ("fraction", AXES.format("out0.shape[i] % in0.shape[i] != 0"), "[a|no] scale is a fraction"),
        ("to-one", AXES.format("out0.shape[i] == 1 and in0.shape[i] > 1"), "[an|no] axis shrinks to 1"),
    ],
    "Pad": [("wide-pads", "max(param.pads) >= min(in0.shape)", "[a|no] pad is as wide as the shortest axis")],
    "Split": [("uneven", "any(v in outputs: v.size != out0.size)", "its parts [differ|do not differ] in size")],
    "Slice": [
        ("far-end", "any(v in param.ends: abs(v) > 2147483647)", "[an|no] end is beyond 32 bits"),
        ("far-start", "any(v in param.starts: abs(v) > max(in0.shape))", "[a|no] start is out of range"),
    ],
    "Transpose": [("first-axis", "attr.perm[0] != 0", "it [moves|keeps] the first axis")],
    "MatMul": [("batches-differ", "in0.shape[:-2] != in1.shape[:-2]", "its operands' batches [differ|are alike]")],
    "Expand": [("new-axes", "out0.rank > in0.rank", "it [adds|does not add] axes")],
    "Reshape": [("copied-size", "any(v in param.shape: v == 0)", "its shape [has|lacks] a 0")],
    "Pow": [("negative-base", "in0.min < 0", "its base [may be|is not] negative")],
    "Gather": [("same-size", "out0.size == in0.size", "its result [is|is not] as large as its data")],
    "GatherElements ScatterElements Scatter": [
        ("other-sizes", AXES.format("i != axis(attr.axis, in0.rank) and in0.shape[i] != in1.shape[i]"),
         "its indices [differ|do not differ] from the data along other axes"),
    ],
    "GatherND ScatterND": [("slices", "in1.shape[-1] < in0.rank", "it indexes [slices|elements]")],
    "LayerNormalization RMSNormalization": [
        ("broadcast-scale", "in1.shape != in0.shape[attr.axis:]", "its scale [is|is not] broadcast"),
    ],
    "Einsum": [("ellipsis", "'.' in attr.equation", "its equation [has|lacks] an ellipsis")],
}  # fmt: skip


@dataclass(frozen=True)
class Trait:
    name: str  # For a limit's id.
    term: str
    words: str  # For a flag, a clause with "[yes|no]" in it. Otherwise a noun.
    cost: float = LIKELY
    kind: Literal["flag", "choice", "number"] = "flag"


def slot_traits(slot: str, formal: Any) -> Iterator[Trait]:
    noun = f"its {'in' if slot.startswith('in') else 'out'}put {formal.name}"
    if is_optional := formal.option == onnx.defs.OpSchema.FormalParameterOption.Optional:
        yield Trait(f"{slot}-present", f"{slot}.present", f"{noun} [is|is not] given")
    yield Trait(f"{slot}-type", f"{slot}.type", f"the type of {noun}", LIKELY + 0.2, "choice")
    if slot == "in0":
        yield Trait("floats", "in0.type in floats", f"{noun} [has|does not have] floats")
    if slot.startswith("in"):
        yield Trait(f"{slot}-stored", f"{slot}.stored", f"{noun} [is|is not] stored")
        if is_optional:
            yield Trait(f"{slot}-computed", f"{slot}.present and not {slot}.stored", f"{noun} [is|is not] computed")
        yield Trait(f"{slot}-producer", f"{slot}.producer", f"the op before {noun}", LAST_RESORT, "choice")
    if formal.name in INDICES:
        yield Trait("negative-index", f"{slot}.min < 0", "an index [may be|is not] negative")
    if slot in ("in0", "in1", "in2", "out0"):
        yield Trait(f"{slot}-rank", f"{slot}.rank", f"the rank of {noun}", PLAUSIBLE, "number")
        yield Trait(f"{slot}-single", f"{slot}.size == 1", f"{noun} [has|does not have] one element", PLAUSIBLE + 0.2)
        yield Trait(f"{slot}-empty", f"surely({slot}.size == 0)", f"{noun} [is|is not] empty")
    if slot in ("in0", "in1", "out0"):
        yield Trait(f"{slot}-batch", f"{slot}.shape[0] > 1", f"the first size of {noun} [is|is not] above 1", REMOTE)
        yield Trait(f"{slot}-side", f"max({slot}.shape)", f"the longest axis of {noun}", LAST_RESORT, "number")


def list_traits(name: str, term: str) -> Iterator[Trait]:
    def some(key: str, test: str, words: str, cost: float = LIKELY) -> Trait:
        return Trait(f"{name}-{key}", f"any(v in {term}: {test})", f"[one|none] of its {name} {words}", cost)

    yield some("negative", "v < 0", "is negative")
    yield Trait(f"{name}-count", f"len({term})", f"the number of its {name}", REMOTE, "number")
    if name == "axes":
        yield some("first", "axis(v, in0.rank) == 0", "is the first", PLAUSIBLE)
        yield some("inner", "axis(v, in0.rank) < in0.rank - 1", "is before the last", PLAUSIBLE)
        unsorted = f"any(i in range(len({term}) - 1): {term}[i] > {term}[i + 1])"
        yield Trait("axes-order", unsorted, "its axes are [out of|in] order", PLAUSIBLE)
        gaps = f"max({term}) - min({term}) >= len({term})"
        yield Trait("axes-apart", gaps, "its axes [are not|are] neighbours", PLAUSIBLE)
    elif name in ("pads", "output_padding"):
        yield some("used", "v != 0", "is not 0")
        lopsided = f"{term}[:len({term}) // 2] != {term}[len({term}) // 2:]"
        yield Trait(f"{name}-uneven", lopsided, f"its {name} [differ|are alike] at the two ends", PLAUSIBLE)
    elif name in ("dilations", "strides", "steps", "kernel_shape"):
        yield some("used", "v != 1", "is not 1")
        yield Trait(f"{name}-differ", f"max({term}) > min({term})", f"its {name} [differ|are alike]", PLAUSIBLE)
        yield Trait(f"{name}-most", f"max({term})", f"the greatest of its {name}", REMOTE, "number")


def attribute_traits(name: str, attribute: Any) -> Iterator[Trait]:
    kind, term = int(attribute.type), f"attr.{name}"
    if not attribute.required:
        has_default = attribute.default_value.type != AttributeProto.UNDEFINED
        key, cost = ("spelled", PLAUSIBLE) if has_default else ("written", 1.1)
        yield Trait(f"{name}-{key}", f"written.{name}", f"{name} [is|is not] written", cost)
    if name == "axis":
        yield Trait("axis-negative", f"{term} < 0", "its axis [is|is not] negative", PLAUSIBLE)
        yield Trait("axis", f"axis({term}, in0.rank)", "its axis", PLAUSIBLE, "number")
        yield Trait("axis-last", f"axis({term}, in0.rank) == in0.rank - 1", "its axis [is|is not] the last", 1.4)
    elif name in ("group", "hidden_size", "size", "num_groups", "num_outputs", "blocksize", "k", "sampling_ratio"):
        yield Trait(name, term, name, PLAUSIBLE, "number")
    elif kind == AttributeProto.STRING or (kind == AttributeProto.INT and attribute.default_value.type):
        yield Trait(name, term, name, REMOTE if name == "equation" else LIKELY, "choice")
    elif kind == AttributeProto.FLOAT and attribute.default_value.type:
        default = f"{attribute.default_value.f:.6g}"
        changed = f"abs({term} - {default}) > {abs(attribute.default_value.f) * 1e-5:.1g}"
        yield Trait(name, changed, f"{name} [is not|is] {default}", PLAUSIBLE)
    elif kind == AttributeProto.INTS and name not in LISTS:
        yield from list_traits(name, term)


@cache
def traits_of(op: str) -> list[Trait]:
    """Those of all its versions from opset 7 on."""
    found = [Trait("opset", "opset", "the opset", REMOTE, "number")]
    for schema in (schema_of(op, opset) for opset in sorted({max(7, v) for v in versions_of(op)}, reverse=True)):
        inputs = list(schema.inputs)
        if inputs and inputs[-1].option == onnx.defs.OpSchema.FormalParameterOption.Variadic:
            inputs.append(inputs[-1])
            found.append(Trait("input-count", "input_count", "the number of its inputs", PLAUSIBLE, "number"))
        for side, formals in (("in", inputs), ("out", schema.outputs)):
            found += [trait for i, formal in enumerate(formals) for trait in slot_traits(f"{side}{i}", formal)]
        found += [trait for item in schema.attributes.items() for trait in attribute_traits(*item)]
        lists = [name for name in LISTS if name in schema.attributes or name in [formal.name for formal in inputs]]
        found += [trait for name in lists for trait in list_traits(name, f"param.{name}")]
        for i, formal in enumerate(inputs if op in BROADCASTING else ()):
            wider = f"in{i}.size < out0.size"
            noun = f"its input {i} ({formal.name})"
            found.append(Trait(f"in{i}-broadcast", wider, f"{noun} [is|is not] broadcast", 1.4))
            several = f"{wider} and in{i}.size > 1"
            found.append(Trait(f"in{i}-repeated", several, f"{noun} [repeats|does not repeat] several elements", 1.5))
    if op in BROADCASTING or op == "MatMul":
        found.append(Trait("ranks-differ", "in0.rank != in1.rank", "its operands' ranks [differ|are equal]", 1.4))
    found += [Trait(*row, PLAUSIBLE) for ops, rows in OWN_TRAITS.items() if op in ops.split() for row in rows]
    return list({trait.term: trait for trait in reversed(found)}.values())[::-1]


class Names(SimpleNamespace):
    def __getattr__(self, _: str) -> None:
        """What is absent is `none`."""


def as_names(value: ValueFacts | None) -> Names:
    if value is None:
        return Names()
    size = 1
    for side in value["shape"]:
        size *= side
    return Names(**value, present=True, rank=len(value["shape"]), size=size)


def scope_of(facts: NodeFacts) -> dict[str, Any]:
    schema = schema_of(facts["op"], facts["opset"])
    defaults = {name: plain_value(a.default_value) for name, a in schema.attributes.items() if a.default_value.type}
    attributes = defaults | facts["attributes"]
    given = {formal.name: x["values"] for formal, x in zip(schema.inputs, facts["inputs"], strict=False) if x}
    scope: dict[str, Any] = {f"{side}{i}": Names() for side in ("in", "out") for i in range(10)}
    for side, values in (("in", facts["inputs"]), ("out", facts["outputs"])):
        scope |= {f"{side}{i}": as_names(value) for i, value in enumerate(values)}
        scope[f"{side}puts"] = [as_names(value) for value in values if value]
    return scope | {
        "opset": max(schema.since_version, 7),
        "floats": ("float16", "bfloat16", "float", "double"),
        "input_count": len(facts["inputs"]),
        "attr": Names(**attributes),
        "written": Names(**dict.fromkeys(facts["attributes"], True)),
        "param": Names(**(attributes | given)),
        "surely": bool,
        "axis": lambda position, rank: position + rank if position < 0 else position,
        "len": lambda items: len(items or ()),
    }


@cache
def compiled(term: str) -> CodeType:
    python = re.sub(r"any\((\w+) in ([^:]+): (.+)\)$", r"any(\3 for \1 in \2)", term)
    return compile(python, "<trait>", "eval")


def evaluate(term: str, scope: dict[str, Any]) -> Any:
    """Only our own terms are evaluated. What Python cannot compute is `none` in a target file too."""
    try:
        return eval(compiled(term), scope)
    except (TypeError, IndexError, ValueError, ZeroDivisionError):
        return None


def profile_of(facts: NodeFacts) -> tuple[Any, ...]:
    """The value of each of the op's traits."""
    scope = scope_of(facts)
    values = ((trait, evaluate(trait.term, scope)) for trait in traits_of(facts["op"]))
    return tuple(bool(value) if trait.kind == "flag" else value for trait, value in values)
