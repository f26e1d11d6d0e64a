"""The patterns that ONNX Runtime's graph optimiser fuses or removes, and their near misses."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from onnxfit.probe.families.words import Fed, Operand, Probe, Shape, Stored, dynamic, floats, graph

FLOATS = {"float32": 1, "float16": 10, "float64": 11}
X = Fed((2, 3, 4))


def weights(*shape: int, dtype: str = "float32") -> Stored:
    return Stored(shape, dtype, -1, 1)


def pattern(name: str, opset: int, text: str, outputs: str = "y", /, **operands: Operand) -> Probe:
    """Of the operands, it keeps those that the text names."""
    words = set(text.translate(str.maketrans("(),", "   ")).split())
    used = {key: operand for key, operand in operands.items() if key in words}
    return graph(f"fusion-{name}-{opset}", opset, text, outputs, **used)


def layer_norm(x: str, y: str, axes: list[int], centred: bool) -> str:
    """As exporters write it before opset 17; or, not centred, an RMS norm."""
    mean = f"ReduceMean <axes = {axes}>"
    d = f"{y}_d" if centred else x
    text = f"{y}_m = {mean} ({x}) {d} = Sub({x}, {y}_m) " * centred
    text += f"{y}_p = Pow({d}, two) {y}_v = {mean} ({y}_p) {y}_u = Add({y}_v, eps) {y}_r = Sqrt({y}_u) "
    text += f"{y}_q = Div({d}, {y}_r) "
    return text + (f"{y}_s = Mul({y}_q, g) {y} = Add({y}_s, b) " if centred else f"{y} = Mul({y}_q, g) ")


def norm_operands(dtype: str, scale: Shape = (4,), exponent: float = 2) -> dict[str, Any]:
    numbers = {"two": np.array(exponent, dtype), "eps": np.array(1e-5, dtype)}
    return {
        "g": Stored(scale, dtype, 0.5, 1),
        "b": Stored(scale, dtype, 2, 3),
        "w": weights(4, 4, dtype=dtype),
        **numbers,
    }


def stacked_norms(centred: bool, dtype: str, layers: int, own: list[str]) -> tuple[str, dict[str, Operand]]:
    """Residual layers between Casts, as a converter to float16 leaves them. They share the constants not in `own`."""
    text, operands = f"h0 = Cast <to = {FLOATS[dtype]}> (x) ", norm_operands(dtype)
    for i in range(layers):
        layer = f"e{i} = MatMul(h{i}, w) a{i} = Add(e{i}, h{i}) " + layer_norm(f"a{i}", f"h{i + 1}", [-1], centred)
        for name in own:
            layer = layer.replace(f", {name})", f", {name}_{i})")
            operands[f"{name}_{i}"] = operands[name]
        text += layer
    return text + f"y = Cast <to = 1> (h{layers})", operands


def norm_in_float(centred: bool, dtype: str, early: bool) -> tuple[str, dict[str, Operand]]:
    """A norm between Casts. If `early`, the second comes before the scale, as in a Llama."""
    text, back = (
        "h = Abs(x) a = Cast <to = 1> (h) " + layer_norm("a", "n", [-1], centred),
        f"Cast <to = {FLOATS[dtype]}>",
    )
    if not early:
        return text + f"y = {back} (n)", norm_operands("float32")
    text = re.sub(r"(\w+) = Mul\(n_q", rf"narrow = {back} (n_q) \1 = Mul(narrow", text)
    scales = {name: operand for name, operand in norm_operands(dtype).items() if name in ("g", "b")}
    return text + "y = Abs(n)", norm_operands("float32") | scales


def norms() -> Iterator[Probe]:
    for centred, kind in ((True, "layer-norm"), (False, "rms-norm")):
        for axes, scale in product(([-1], [2], [1], [1, 2], [0, 2]), ((4,), (3, 4), (3, 1), (1, 1, 4), (1,), ())):
            text = layer_norm("x", "y", axes, centred)
            yield pattern(f"{kind}-{axes}-{scale}", 11, text, x=X, **norm_operands("float32", scale))
        text = layer_norm("x", "y", [-1], centred)
        yield pattern(f"{kind}-fourth-power", 11, text, x=X, **norm_operands("float32", exponent=4))
        for dtype in FLOATS:
            operands: dict[str, Operand] = norm_operands(dtype) | {"eps": np.array(0.5, dtype)}
            yield pattern(f"{kind}-{dtype}-epsilon", 11, text, x=Fed(X.shape, dtype), **operands)
        for dtype, layers, own, opset in product(FLOATS, (1, 2), ("", "g b w", "g b w two eps"), (11, 17)):
            text, operands = stacked_norms(centred, dtype, layers, own.split())
            yield pattern(f"{kind}-{dtype}-{layers}-layers-{own}", opset, text, x=X, **operands)
        for dtype, early, opset in product(("float16", "float64"), (False, True), (11, 17)):
            text, operands = norm_in_float(centred, dtype, early)
            yield pattern(f"{kind}-in-float-{dtype}{'-early' * early}", opset, text, x=Fed(X.shape, dtype), **operands)
    for dtype, skip, axis in product(FLOATS, ((2, 3, 4), (1, 3, 4), (3, 4), (4,), (2, 1, 4)), (-1, 1)):
        text = f"a = Add(x, z) y = LayerNormalization <axis = {axis}> (a, g, b)"
        operands = norm_operands(dtype, X.shape[axis:])
        yield pattern(f"skip-{dtype}-{skip}-{axis}", 17, text, x=Fed(X.shape, dtype), z=Fed(skip, dtype), **operands)


def activations() -> Iterator[Probe]:
    gates = {
        "erf": "c = Div(a, root) e = Erf(c) f = Add(e, one) h = Mul(a, f) y = Mul(h, half)",
        "tanh": "p = Pow(a, three) q = Mul(p, small) r = Add(a, q) s = Mul(r, slope) t = Tanh(s) f = Add(t, one) "
        "h = Mul(a, half) y = Mul(h, f)",
        "swish": "s = Sigmoid(a) y = Mul(a, s)",
        "quick": "m = Mul(a, root) s = Sigmoid(m) y = Mul(a, s)",
    }
    numbers = {"root": 2**0.5, "one": 1, "half": 0.5, "three": 3, "small": 0.044715, "slope": (2 / np.pi) ** 0.5}
    for (name, gate), dtype, bias in product(gates.items(), FLOATS, ((4,), (1,), (3, 1))):
        operands: dict[str, Operand] = {key: np.array(number, dtype) for key, number in numbers.items()}
        x, b = Fed(X.shape, dtype, 0), Stored(bias, dtype, 0, 1)
        yield pattern(f"gelu-{name}-{dtype}-{bias}", 13, f"a = Add(x, b) {gate}", x=x, b=b, **operands)
    for dtype, low, opset in product((*FLOATS, "int8", "int32", "int64"), (-1, 1), (12, 14)):
        bounds = {"low": np.array(low, dtype), "high": np.array(3, dtype)}
        yield pattern(
            f"relu-clip-{dtype}-{low}", opset, "a = Relu(x) y = Clip(a, low, high)", x=Fed((6,), dtype), **bounds
        )


def convolutions() -> Iterator[Probe]:
    followers = {
        "norm": "y = BatchNormalization(a, c, c, c, c)",
        **{f"{op}-{k}": f"y = {op}(a, {k})" for op in ("Add", "Mul") for k in ("one", "each", "row", "deep", "z")},
        "Add-Relu": "s = Add(a, z) y = Relu(s)",
        "Add-broadcast-Relu": "m = GlobalAveragePool(z) s = Add(a, m) y = Relu(s)",
        **{op: f"y = {op}(a)" for op in ("Relu", "LeakyRelu", "HardSigmoid", "Tanh")},
        "Clip": "y = Clip(a, , one)",
    }
    for (name, follower), dtype, bias in product(followers.items(), ("float32", "float16"), ("", ", c")):
        shapes = {"w": (16, 16, 1, 1), "one": (), "each": (16, 1, 1), "row": (3,), "deep": (1, 1, 16, 1, 1)}
        operands: dict[str, Operand] = {
            key: Stored(shape, dtype, 0.1, 1) for key, shape in {**shapes, "c": (16,)}.items()
        }
        x = Fed((1, 16, 3, 3), dtype, 0, 1)
        yield pattern(f"conv-{name}-{dtype}{bias}", 11, f"a = Conv(x, w{bias}) {follower}", x=x, z=x, **operands)
    kernel = "kernel_shape = [3, 3]"
    readers = ["Conv(a, w)", "Conv <pads = [1, 1, 1, 1]> (a, w)", 'Conv <auto_pad = "SAME_UPPER"> (a, w)']
    for op, extra in product(
        ("MaxPool", "AveragePool"), ("", ", pads = [1, 1, 1, 1]", ", ceil_mode = 1, strides = [2, 2]")
    ):
        readers.append(f"{op} <{kernel}{extra}> (a)")
    readers.append(f"AveragePool <{kernel}, count_include_pad = 1> (a)")
    for reader, size, value in product(readers, (1, 3, -1), ("", ", one")):
        pads, x = [0, 0, size, size] * 2, Fed((1, 4, 6, 6), high=1)
        text = f"a = Pad(x, pads{value}) y = {reader}"
        yield pattern(
            f"pad-{size}{value}-{reader}", 11, text, x=x, pads=pads, one=np.array(1, "f"), w=weights(2, 4, 3, 3)
        )
    # Wide convolutions change to a blocked layout, and take their neighbours along.
    neighbours = [
        f"{op} <{kernel}{extra}> (a)"
        for op, extra in product(
            ("MaxPool", "AveragePool"),
            ("", ", ceil_mode = 1, strides = [2, 2]", ", ceil_mode = 1, strides = [3, 3], pads = [1, 1, 1, 1]"),
        )
    ]
    neighbours += [f"AveragePool <{kernel}, ceil_mode = 1, strides = [2, 2], count_include_pad = 1> (a)"]
    neighbours += ["GlobalMaxPool(a)", "Concat <axis = 1> (a, a)", "Mul(a, a)", "Transpose <perm = [0, 2, 3, 1]> (a)"]
    for mode, way in product(("nearest", "linear"), ("asymmetric", "half_pixel", "align_corners")):
        options = f'mode = "{mode}", coordinate_transformation_mode = "{way}", nearest_mode = "floor"'
        neighbours.append(f"Resize <{options}> (a, none, scales)")
    for neighbour in neighbours:
        operands = {"w": weights(16, 16, 1, 1), "none": floats(), "scales": floats(1, 1, 2, 2)}
        yield pattern(
            f"blocked-{neighbour}",
            11,
            f"a = Conv(x, w) y = {neighbour}",
            x=Fed((1, 16, 6, 6), low=-1, high=1),
            **operands,
        )


def products() -> Iterator[Probe]:
    for dtype, x, bias in product((*FLOATS, "int32"), ((3, 4), (2, 3, 4), (4,)), ((2,), (), (3, 1), (1, 1, 2))):
        operands: dict[str, Operand] = {
            "x": Fed(x, dtype, 1),
            "w": Stored((4, 2), dtype, 1),
            "b": Stored(bias, dtype, 1),
        }
        yield pattern(f"matmul-add-{dtype}-{x}-{bias}", 13, "a = MatMul(x, w) y = Add(a, b)", **operands)
    scalings = {"before": "a = Mul(x, k) y = MatMul(a, w)", "after": "a = MatMul(x, w) y = Div(a, k)"}
    for (name, text), dtype, k in product(scalings.items(), (*FLOATS, "int32"), ((), (1,), (1, 1, 1))):
        operands = {"x": Fed((3, 4), dtype, 1), "w": Stored((4, 2), dtype, 1), "k": Stored(k, dtype, 2)}
        yield pattern(f"matmul-scale-{name}-{dtype}-{k}", 13, text, **operands)
    for dtype, perm, w in product(FLOATS, ([1, 0], [0, 2, 1], [1, 0, 2], [1, 2, 0]), ((3,), (3, 3), (3, 3, 3))):
        operands = {"x": Fed((3,) * len(perm), dtype, 1), "w": Fed(w, dtype, 1)}
        for order in ("a, w", "w, a"):
            text = f"a = Transpose <perm = {perm}> (x) y = MatMul({order})"
            yield pattern(f"matmul-transpose-{dtype}-{perm}-{w}-{order}", 13, text, **operands)
    for text in ("a = Transpose(x) y = Gemm <alpha = 0.5> (a, w)", "a = Transpose(w) y = Gemm <beta = 0.5> (x, a, z)"):
        yield pattern(text, 13, text, x=Fed((3, 3)), w=Fed((3, 3)), z=Fed((3,)))
    for dtype, follower in product(FLOATS, ("Relu(a)", "Selu(a)", "Softplus(a)", "Transpose(a)", "Sum(a, z)")):
        both = Fed((3, 3), dtype, 0, 1)
        yield pattern(
            f"gemm-{dtype}-{follower}", 13, f"a = Gemm <alpha = 0.5> (x, w) y = {follower}", x=both, w=both, z=both
        )


def identities() -> Iterator[Probe]:
    """Each is nearly nothing, and has a reader, as the optimiser leaves a graph's outputs alone."""
    for (op, number), shape in product({"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}.items(), ((), (1, 1, 1), (0,))):
        for order in ("x, k", "k, x"):
            k = np.full(shape, number, np.float32)
            yield pattern(f"{op}-{shape}-{order}", 13, f"a = {op}({order}) y = Neg(a)", x=Fed((3, 1)), k=k)
    for dtype, shape in product(("float32", "int32"), ((), (1, 1))):
        x, one = Fed((6,), dtype, 1), np.ones(shape, dtype)
        yield pattern(f"div-mul-{dtype}-{shape}", 13, "a = Div(one, x) y = Mul(a, z)", x=x, z=x, one=one)
    for first, second in product((1, 2, 6, 7, 9, 10), repeat=2):
        text = f"a = Cast <to = {first}> (x) b = Cast <to = {second}> (a) c = Cast <to = 1> (b) y = Neg(c)"
        yield pattern(f"casts-{first}-{second}", 13, text, x=Fed((6,), low=0))
    steps = (
        "Expand(x, ones)",
        "Slice(x, zero, last)",
        "Slice(x, zero, last, zero, two)",
        "Dropout(x)",
        "Where(n, x, z)",
    )
    for step in steps:
        operands: dict[str, Operand] = {
            "ones": [1] * 4,
            "zero": [0],
            "two": [2],
            "last": [2**63 - 1],
            "z": X,
            "m": Fed((4,), "bool"),
        }
        yield pattern(step, 13, f"{'n = Not(m) ' * ('Where' in step)}a = {step} y = Neg(a)", x=X, **operands)
    groups: list[tuple[str, tuple[Operand, ...]]] = [
        ("scalars", (0, 1, -1)),
        ("lists", ([0], [1], [2])),
        ("repeated", (0, 0, 1)),
    ]
    for name, indices in groups:
        text = " ".join(f"a{i} = Gather <axis = 1> (x, i{i})" for i in range(3)) + " y = Concat <axis = 0> (a0, a1, a2)"
        operands = {f"i{i}": index for i, index in enumerate(indices)}
        yield from (pattern(f"gathers-{name}", opset, text, x=X, **operands) for opset in (11, 13, 18))
    for start, stop, stride in ((0, 2, 1), (2, -1, -1), (-2, 1, 1)):
        text = "r = Range(start, stop, step) y = Gather <axis = 1> (x, r)"
        yield pattern(f"range-{start}-{stop}", 13, text, x=X, start=start, stop=stop, step=stride)
    for zero, (before, after) in product((0, 1), (([6, 4], [0, 2, 2]), ([-1, 4], [4, -1]), ([4, 6], [0, -1]))):
        text = f"a = Reshape(x, first) b = Reshape <allowzero = {zero * (0 not in after)}> (a, second) y = Neg(b)"
        for vary in (dynamic, lambda probe: probe):
            yield vary(pattern(f"reshapes-{zero}-{before}", 14, text, x=X, first=before, second=after))


def transposes() -> Iterator[Probe]:
    """A Transpose is pushed through a node, in order to cancel with another."""
    steps = (
        *(
            "Softmax <axis = 1> (a)",
            "Add(a, row)",
            "Concat <axis = -1> (a, a)",
            "ArgMax <axis = -1> (a)",
            "Tile(a, repeats)",
        ),
        *(
            "ReduceMax <axes = [-1]> (a)",
            "ReduceSum(a, last)",
            "Pad(a, pads)",
            "Pad(a, pair, , last)",
            "Slice(a, one, three, last)",
        ),
        *("Resize(a, , scales)", 'Resize <mode = "linear"> (a, , scales)', 'Resize <mode = "cubic"> (a, , scales)'),
        *(
            "Resize <axes = [2, 3]> (a, , , pair)",
            "MaxPool <kernel_shape = [2, 2]> (a)",
            "QuantizeLinear <axis = -1> (a, row)",
        ),
    )
    operands: dict[str, Operand] = {
        "row": Stored((4,), low=1),
        "repeats": [1, 2, 1, 3],
        "last": [-1],
        "pads": [0, 0, 1, 2, 0, 1, 0, 0],
    }
    operands |= {"pair": [2, 3], "one": [1], "three": [3], "scales": floats(1, 1, 2, 2)}
    for step, opset in product(steps, (12, 13, 18)):
        text = f"a = Transpose <perm = [0, 3, 1, 2]> (x) b = {step} y = Transpose <perm = [0, 2, 3, 1]> (b)"
        if opset > 12 or not step.startswith("Resize"):
            yield pattern(f"transpose-{step}", opset, text, x=Fed((1, 3, 4, 2)), **operands)


def quantised() -> Iterator[Probe]:
    """Dequantize, an op and Quantize become one op on integers."""
    steps = (
        *(
            "Conv(a, f)",
            "MatMul(a, f)",
            "Add(a, a)",
            "Mul(a, a)",
            "Sigmoid(a)",
            "Relu(a)",
            "LeakyRelu(a)",
            "Softmax(a)",
        ),
        *("MaxPool <kernel_shape = [2, 2]> (a)", "AveragePool <kernel_shape = [3, 3]> (a)", "GlobalAveragePool(a)"),
        *("Concat <axis = 1> (a, a)", "Transpose(a)", "Clip(a, low)", 'Resize <mode = "nearest"> (a, , scales)'),
    )
    for step, dtype, axis, same in product(steps, ("uint8", "int8"), (None, 0, 1, 3), (False, True)):
        if ("f)" not in step and axis is not None) or (same and ("f)" in step or "Softmax" in step)):
            continue
        each = () if axis is None else (3,)
        text = "q = QuantizeLinear(x, s, z) a = DequantizeLinear(q, s, z) "
        text += f"f = DequantizeLinear <axis = {axis or 0}> (w, ws, wz) " * ("f)" in step)
        t = "s" if same else "t"
        text += f"b = {step} r = QuantizeLinear(b, {t}, z) y = DequantizeLinear(r, {t}, z)"
        operands: dict[str, Operand] = {
            "s": np.array(0.0731, np.float32),
            "t": np.array(1 / 256 if "Softmax" in step else 0.1137, np.float32),
            "z": np.array(60, dtype),
            "low": np.array(-1, np.float32),
        }
        operands |= {
            "w": Stored((3, 3, 3, 3), "int8"),
            "ws": Stored(each, low=0.1, high=0.2),
            "wz": np.zeros(each, np.int8),
        }
        name = f"quantised-{step}-{dtype}-{axis}{'-same' * same}"
        yield pattern(name, 13, text, x=Fed((1, 3, 3, 3)), scales=floats(1, 1, 2, 2), **operands)


def probes() -> Iterator[Probe]:
    for family in (norms, activations, convolutions, products, identities, transposes, quantised):
        yield from family()
