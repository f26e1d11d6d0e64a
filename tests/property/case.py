"""What a generator draws from and builds with."""

import functools
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from . import values


class Discard(Exception):
    """The draws do not make a case."""


class Size(int):
    """A size that the model declares as dynamic. It works as the number that it has in this run."""

    def __new__(cls, value, name):
        size = super().__new__(cls, value)
        size.name = name
        return size


@dataclass
class Tensor:
    """A value of the graph. Only inputs and constants know their `shape`, `dtype` and `value`."""

    name: str
    value: np.ndarray | None = None
    shape: tuple | None = None

    @property
    def dtype(self):
        return self.value.dtype

    @property
    def rank(self):
        return len(self.shape)


@functools.cache
def find_schema(op, opset, domain=""):
    try:
        return onnx.defs.get_schema(op, opset, domain)
    except onnx.defs.SchemaError:
        return None


@functools.cache
def keywords_of(op):
    """The names of the op's attributes and inputs, in any opset."""
    schemas = filter(None, (find_schema(op, opset) for opset in range(1, onnx.defs.onnx_opset_version() + 1)))
    return {name for schema in schemas for name in [*schema.attributes, *(i.name for i in schema.inputs)]}


class Case:
    """One run of a generator. Runs with one seed make the same draws, apart from dynamic sizes and input values."""

    def __init__(self, seed, opsets, target, turn=0, run=0, varied=()):
        self._random = random.Random(seed)
        self._seed = self._random.getrandbits(63)
        self._turn, self._run, self._varied = turn, run, varied
        self._dynamic = self.pick([0, 0, 0.5, 0.5, 1])
        self._may_be_empty = self.chance(0.1)
        self._named = self.chance(0.7)
        self._names = 0
        self.opset = self.pick(opsets)
        self.target = target
        self.dynamic_sizes = 0
        self.inputs, self.outputs, self.constants, self.nodes = [], [], [], []
        self.functions, self.domains = [], {}
        self.expected = None
        self.tolerance = None

    # Draws. Each takes one number from the stream, so a bound that is a dynamic size does not shift later draws.

    def int(self, low, high):
        """From `low` to `high`, both included."""
        if high < low:
            raise Discard("an empty range")
        return int(low) + int(self._random.random() * (high - low + 1))

    def float(self, low, high):
        """One that float32, and so an attribute, holds exactly."""
        return float(np.float32(self._random.uniform(low, high)))

    def chance(self, probability=0.5):
        return self._random.random() < probability

    def pick(self, options):
        return options[self.int(0, len(options) - 1)]

    def in_turn(self, options):
        """The next option in each case of a target, so that enough cases miss none. Use it once in a generator."""
        return options[self._turn % len(options)]

    def maybe(self, value, probability=0.5):
        """The value, or None, which leaves out an attribute or an input."""
        return value if self.chance(probability) else None

    def shuffled(self, items):
        return sorted(items, key=lambda _: self._random.random())

    def axis(self, rank):
        """Negative too, from opset 11 on."""
        return self.spelled(self.int(0, rank - 1), rank)

    def axes(self, rank, low=1, high=None):
        """From `low` to `high` different axes, in any order."""
        count = self.int(low, rank if high is None else min(high, rank))
        return [self.spelled(axis, rank) for axis in self.shuffled(range(rank))[:count]]

    def spelled(self, axis, rank):
        return axis - rank if self.chance(0.4) and self.opset >= 11 else axis

    def dtype(self, op, among=values.ANY, input=0):
        """A type that this input of the op takes at the case's opset, drawn as `common` does."""
        schema = find_schema(op, self.opset)
        if schema is None:
            raise Discard(f"no {op} at this opset")
        spelled = {name: f"tensor({onnx.TensorProto.DataType.Name(values.code(name)).lower()})" for name in among}
        return self.common([name for name in among if spelled[name] in schema.inputs[input].types])

    def common(self, among=values.ANY):
        """One of these types. For a real backend it is mostly a common one, so that few cases fail on their type."""
        usual = [name for name in among if name in ("float32", "int32", "int64", "bool")]
        return self.pick(among if self.chance(0.15) or self.target.startswith("opset") or not usual else usual)

    # Sizes.

    def size(self, low=0, high=4, static=False):
        """A static or dynamic size. It is seldom 0."""
        value = self.int(max(low, 1), high)
        if self.chance(0.3) and self._may_be_empty:
            value = low
        if not self.chance(self._dynamic) or static:
            return value
        others = [size for size in range(low if self._run > 1 else max(low, 1), high + 1) if size != value]
        return self._vary(value, others or [value], self._named)

    def _vary(self, value, others, named):
        index, self.dynamic_sizes = self.dynamic_sizes, self.dynamic_sizes + 1
        if index in self._varied:
            value = random.Random(f"{self._seed} {self._run} {index}").choice(others)
        return Size(value, f"n{index}" if named else None)

    def shape(self, min_rank=0, max_rank=4, low=0, high=4, static=False):
        return tuple(self.size(low, high, static) for _ in range(self.int(min_rank, max_rank)))

    def broadcast(self, shape):
        """A shape that broadcasts to this one. A size may be dynamic, and 1 in some runs only."""
        if self.chance(0.3):
            return tuple(shape)
        sizes = [1 if self.chance(0.35) else size for size in shape[self.int(0, len(shape)) * self.chance() :]]
        return tuple(self._vary(s, [1], named=False) if self.chance(self._dynamic * 0.15) else s for s in sizes)

    # Values.

    def tensor(self, dtype, shape, constant=None, special=True, **limits):
        """Random values, with the limits of `values.draw`. `dtype` is a type, or several to pick from."""
        dtype = self.pick(dtype) if isinstance(dtype, tuple | list) else dtype
        constant = self._is_constant(constant)
        chance = special * (1 if self._run == 1 and not constant else 0.3)  # A constant is the same in every run.
        return self._draw(lambda rng: values.draw(rng, dtype, shape, special=chance, **limits), shape, constant)

    def indices(self, size, shape, dtype="int64", constant=None, negative=True):
        """Valid indices into an axis of this size. With a list of sizes, a last axis is added that has one of each."""
        dtype = self.pick(dtype) if isinstance(dtype, tuple | list) else dtype
        sizes = np.array(size, np.int64)
        shape = (*shape, *sizes.shape)
        negative = self.chance(0.7) and negative
        if np.prod(shape) and not sizes.all():
            raise Discard("an index into an empty axis")

        def make(rng):
            return np.array(rng.integers(-sizes * negative, np.maximum(sizes, 1), shape), dtype)

        return self.given(make, shape, constant)

    def given(self, make, shape=None, constant=None):
        """What `make` draws from a numpy Generator: an input or, now and then unless it is the first, a constant."""
        return self._draw(make, shape, self._is_constant(constant))

    def _is_constant(self, wanted):
        by_chance = self.chance(0.25) and bool(self.inputs)
        return by_chance if wanted is None else wanted

    def _draw(self, make, shape, constant):
        with np.errstate(all="ignore"):
            value = np.asarray(make(np.random.default_rng([self._seed, self._names, 0 if constant else self._run])))
        if constant:
            return self.constant(value)
        self.inputs.append(Tensor(self._name("x"), value, value.shape if shape is None else tuple(shape)))
        return self.inputs[-1]

    def constant(self, value, dtype=None):
        """An initializer or a Constant node. Python's floats become float32, and its ints int64."""
        array = np.asarray(value, dtype)
        if dtype is None and not isinstance(value, np.ndarray | np.generic) and array.dtype == np.float64:
            array = array.astype(np.float32 if array.size else np.int64)
        tensor = Tensor(self._name("k"), array, array.shape)
        if self.chance(0.3) and self.opset >= 9:
            self.nodes.append(helper.make_node("Constant", [], [tensor.name], value=numpy_helper.from_array(array)))
        else:
            self.constants.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def _name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    # Nodes.

    def op(self, op, *inputs, outputs=1, domain="", **keywords):
        """Adds a node. An input is a Tensor, None, or what `constant` takes.

        A keyword is an attribute or an input, whichever the op has at this opset, and is left out if it is None or
        belongs to other opsets only.
        """
        inputs, attributes = list(inputs), {}
        schema = find_schema(op, self.opset, domain)
        slots = [slot.name for slot in schema.inputs] if schema else []
        for key, value in keywords.items():
            if value is not None and key in slots:
                inputs += [None] * (slots.index(key) + 1 - len(inputs))
                inputs[slots.index(key)] = value
            elif value is not None and (not schema or key in schema.attributes or key not in keywords_of(op)):
                attributes[key] = value
        while schema and inputs and inputs[-1] is None and op != "SequenceConstruct":
            inputs.pop()
        names = ["" if x is None else (x if isinstance(x, Tensor) else self.constant(x)).name for x in inputs]
        results = [Tensor(self._name("t")) for _ in range(outputs)]
        node = helper.make_node(op, names, [result.name for result in results], domain=domain or None)
        node.attribute.extend(attribute(key, value) for key, value in attributes.items())
        self.nodes.append(node)
        if domain:
            self.domains.setdefault(domain, 1)
        return results[0] if outputs == 1 else results

    def cast(self, x, dtype):
        return self.op("Cast", x, to=values.code(dtype))

    def dim(self, x, axis):
        """One size, looked up at run time."""
        return self.op("Gather", self.op("Shape", x), axis)

    def subgraph(self, build, *parameters):
        """A body for If, Loop or Scan. `build` gets a Tensor for each (dtype, shape), and returns the outputs."""
        outer, self.nodes = self.nodes, []
        inputs = [helper.make_tensor_value_info(self._name("p"), values.code(t), shape) for t, shape in parameters]
        results = [self.op("Identity", y) for y in as_list(build(*(Tensor(x.name) for x in inputs)))]
        body, self.nodes = self.nodes, outer
        return helper.make_graph(body, self._name("g"), inputs, [onnx.ValueInfoProto(name=y.name) for y in results])

    # The verdict.

    def expect(self, *arrays):
        """The outputs, for a model that is invalid or that the runtimes get wrong."""
        self.expected = [np.asarray(array) for array in arrays]

    def tolerate(self, atol=0.0, rtol=0.0, rounding=True):
        """Room for an approximation or a badly conditioned formula, besides that for rounding or in its place."""
        self.tolerance = (atol, rtol, rounding)

    def require(self, condition):
        if not condition:
            raise Discard("a requirement is not met")


def as_list(results):
    return [results] if isinstance(results, Tensor) else list(results)


def attribute(name, value):
    if isinstance(value, Tensor):
        value = value.value.tolist()
    if isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    if isinstance(value, list | tuple) and not value:
        return helper.make_attribute(name, [], attr_type=onnx.AttributeProto.INTS)
    return helper.make_attribute(name, value.item() if isinstance(value, np.generic) else value)
