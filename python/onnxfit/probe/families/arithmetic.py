"""Element-wise ops, reductions and matrix products."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from onnx import helper

from onnxfit.probe.families.words import ODD_SHAPES, TYPES, Fed, Probe, Shape, node

UNARY = (
    *("Abs", "Asinh", "Atan", "Ceil", "Cos", "Cosh", "Elu", "Erf", "Exp", "Floor", "HardSigmoid", "Identity", "IsInf"),
    *("IsNaN", "LeakyRelu", "Neg", "Not", "Reciprocal", "Relu", "Round", "Selu", "Shrink", "Sigmoid", "Sign", "Sin"),
    *("Sinh", "Softplus", "Softsign", "Tanh", "Dropout", "NonZero", "Shape", "Size"),
)
DOMAINS = {"Acos": (-1, 1), "Acosh": (1, 4), "Asin": (-1, 1), "Atanh": (-0.9, 0.9), "Log": (1, 4), "Sqrt": (1, 4)}
BINARY = (
    *("Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "Max", "Mean", "Min", "Mod", "Mul", "Or"),
    *("PRelu", "Pow", "Sub", "Sum", "Xor"),
)
REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
BROADCASTS: tuple[tuple[Shape, Shape], ...] = (
    *(((), ()), ((), (2, 3)), ((2, 3), ()), ((1,), ()), ((3,), (2, 3)), ((2, 3), (3,)), ((2, 1), (1, 3))),
    *(((2, 3, 4), (3, 1)), ((3, 1), (2, 1, 4)), ((2, 1, 3, 1, 2), (2, 1, 3, 1)), ((1, 1), (3,)), ((2, 3), (2, 1))),
    *(((2, 1, 2, 1, 2, 1), (1, 2, 1, 2, 1, 2)), ((2, 1, 1, 1, 1, 1, 2), (2,)), ((0, 3), (3,)), ((2, 1), (0,))),
)
PRODUCTS: tuple[tuple[Shape, Shape], ...] = (
    *(((3,), (3,)), ((3,), (3, 4)), ((2, 3), (3,)), ((3,), (2, 3, 4)), ((2, 2, 3), (3,)), ((1, 1), (1, 1))),
    *(((2, 2, 3), (3, 4)), ((2, 3), (2, 3, 4)), ((2, 1, 2, 3), (3, 3, 4)), ((3, 2, 3), (2, 1, 3, 4))),
    *(((2, 2, 3), (2, 1, 2, 3, 4)), ((2, 2, 3), (2, 1, 1, 2, 3, 4)), ((2, 1, 1, 2, 2, 3), (2, 3, 4))),
    *(((2, 0), (0, 4)), ((0, 3), (3, 4)), ((2, 3, 5, 7), (2, 3, 7, 5))),
)


def unary() -> Iterator[Probe]:
    for op, opset, dtype in product([*UNARY, "Tan", *DOMAINS], (9, 14), TYPES):
        yield node(op, opset, Fed((2, 3), dtype, *DOMAINS.get(op, (-1, 1) if op == "Tan" else (-4, 4))))
    for op, shape in product(("Abs", "Relu", "LeakyRelu", "Erf", "Identity", "IsNaN", "NonZero", "Shape"), ODD_SHAPES):
        yield node(op, 9, Fed(shape))
    for op in ("Elu", "Sigmoid", "Softplus", "Tanh"):
        yield node(op, 9, Fed((40,), low=-200, high=200))
    for source, to in product(TYPES, repeat=2):
        yield node("Cast", 9, Fed((2, 3), source, low=0), to=helper.np_dtype_to_tensor_dtype(np.dtype(to)))
    for dtype in TYPES:
        yield node("Clip", 9, Fed((2, 3), dtype), min=-1.0, max=2.0)
        yield node("Clip", 12, Fed((2, 3), dtype), np.array(1, dtype), np.array(3, dtype))
    one = np.array(1, np.float32)
    for low, high in ((None, 1.0), (-1.0, None), (-np.inf, 1.0), (0.0, np.inf)):
        yield node("Clip", 9, Fed((2, 3)), min=low, max=high)
    for bounds in ((), (one,), (None, one), (-one, one * np.inf), (Fed((), high=-1), Fed((), low=1))):
        yield node("Clip", 11, Fed((2, 3)), *bounds)


def binary() -> Iterator[Probe]:
    for op, opset, dtype in product(BINARY, (9, 12, 14), TYPES):
        yield node(op, opset, Fed((2, 3), dtype), Fed((2, 3), dtype, low=1))
    for op, (left, right) in product(BINARY, BROADCASTS):
        dtype = "bool" if op in ("And", "Or", "Xor") else "int32" if op in ("Equal", "Mod") else "float32"
        yield node(op, 10, Fed(left, dtype, low=1 if op == "Pow" else -4), Fed(right, dtype))
    for op, count in product(("Max", "Sum"), (1, 3, 17, 40)):
        yield node(op, 9, *[Fed((2, 3))] * count)
    for exponent in (2.0, 3.0, 0.0, -1.0):
        yield node("Pow", 9, Fed((2, 3)), np.array(exponent, np.float32))
    for base, dtype in product(("float32", "int32"), TYPES):
        yield node("Pow", 12, Fed((2, 3), base, low=1), Fed((2, 3), dtype, low=1))
    for dtype in TYPES:
        yield node("Mod", 10, Fed((2, 3), dtype), Fed((2, 3), dtype), fmod=1)
        yield node("Mul", 14, Fed((6,), dtype, 60, 120), Fed((6,), dtype, 60, 120))  # It wraps in 8 bits.
        yield node("Where", 9, Fed((2, 3), "bool"), Fed((2, 3), dtype), Fed((3,), dtype))
    for left, right in BROADCASTS:
        yield node("Where", 9, Fed(left, "bool"), Fed(right), Fed(()))
        yield node("Where", 9, Fed((), "bool"), Fed(left), Fed(right))


def reductions() -> Iterator[Probe]:
    for op in (f"Reduce{name}" for name in REDUCTIONS):
        low = 1 if op == "ReduceLogSum" else -4
        for dtype in TYPES:
            yield node(op, 12, Fed((2, 3), dtype, low), axes=[1])
            yield node(op, 20, Fed((2, 3), dtype, low), [1])
        for axes, keepdims in product((None, [0], [-1], [0, 2], [2, 0], [0, 1, 2]), (0, 1)):
            yield node(op, 11, Fed((2, 3, 4), low=low), axes=axes, keepdims=keepdims)
        for shape, axes, keepdims in product(ODD_SHAPES, (None, [0]), (0, 1)):
            if op != "ReduceMean" or 0 not in shape:  # The mean of nothing is undefined.
                yield node(op, 11, Fed(shape, low=low), axes=axes, keepdims=keepdims)
        for opset, noop in product((13, 18), (0, 1)):
            yield node(op, opset, Fed((2, 3), low=low), noop_with_empty_axes=noop)
            yield node(op, opset, Fed((2, 3), low=low), [], noop_with_empty_axes=noop)
    for op in ("ArgMax", "ArgMin"):
        yield from (node(op, 11, Fed((3, 4), dtype), axis=1) for dtype in TYPES)
        filled = [shape for shape in ODD_SHAPES if 0 not in shape]  # Nothing has no greatest element.
        yield from (node(op, 11, Fed(shape), axis=-1, keepdims=k) for shape, k in product(filled, (0, 1)))
    for op, opset, axis in product(("Softmax", "LogSoftmax", "Hardmax"), (9, 11, 13), (None, 0, 1, 2, -1)):
        yield from (node(op, opset, Fed(shape), axis=axis) for shape in ((4,), (3, 4), (2, 3, 4), (2, 0, 4)))
    for dtype in TYPES:
        yield node("Softmax", 9, Fed((2, 3), dtype))
        yield node("CumSum", 14, Fed((2, 3), dtype), 1)
        yield node("TopK", 11, Fed((2, 1), dtype), [1], outputs=2)


def matrices() -> Iterator[Probe]:
    for dtype in TYPES:
        yield node("MatMul", 9, Fed((2, 3), dtype), Fed((3, 4), dtype))
        yield node("Gemm", 9, Fed((2, 3), dtype), Fed((3, 4), dtype), Fed((4,), dtype))
        yield node("Einsum", 12, Fed((2, 3), dtype), Fed((3, 4), dtype), equation="ij,jk")
    yield from (node("MatMul", 9, Fed(left), Fed(right)) for left, right in PRODUCTS)
    for bias, a, b in product((None, (), (1,), (4,), (1, 1), (1, 4), (2, 1), (2, 4)), (0, 1), (0, 1)):
        operands = [Fed((3, 2) if a else (2, 3)), Fed((4, 3) if b else (3, 4)), *([] if bias is None else [Fed(bias)])]
        yield node("Gemm", 11, *operands, transA=a, transB=b, alpha=0.5, beta=2.0)


def probes() -> Iterator[Probe]:
    for family in (unary, binary, reductions, matrices):
        yield from family()
