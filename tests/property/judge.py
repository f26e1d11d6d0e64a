"""Whether a converted model computes what its original does."""

import re
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from . import assumptions
from .compare import Tolerance, difference
from .runtimes import on_onnxruntime, on_reference
from .values import is_float

ROUNDING, HALF_ROUNDING, APPROXIMATION = 1e-4, 2e-2, 1e-3
HALVES = re.compile(r"float16|to: int = (10|16)\b")
ORDERING = ("Clip", "Max", "Min", "ReduceMax", "ReduceMin", "Sign")
PADDING = ("output-padded", "output-added")
WRAPS_NO_INDEX = re.compile(r"tensorrt-(7\.\d|8\.0)$")


class Violation(Exception):
    """A property does not hold. Failures are grouped by `kind`."""

    def __init__(self, kind, detail, feed=None):
        super().__init__(kind, detail, feed)
        self.kind, self.detail, self.feed = kind, detail, feed


def new_gather_indices(original, result):
    def gathers(model):
        return [(node.input[1], node.output[0]) for node in model.graph.node if node.op_type == "Gather"]

    theirs = set(gathers(original))
    return sorted({gather[0] for gather in gathers(result) if gather not in theirs})


def with_outputs(model, names):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return copy


def real_rows(model, outputs, feed):
    """The outputs without their padding, which must be zero, and without its counts."""
    lines = next((entry.value for entry in model.metadata_props if entry.key == "onnxfit.padded_outputs"), "")
    if not outputs or not lines:
        return outputs
    arrays = {y.name: array for y, array in zip(model.graph.output, outputs, strict=True)}
    axes = [line.split("\t") for line in lines.split("\n")]
    for name, axis, count in axes:
        arrays[name], padding = np.split(arrays[name], arrays[count], int(axis))
        if padding.any() or arrays[name].shape[int(axis)] != arrays[count]:
            raise Violation("wrong padding", f"'{name}' is not zero after {arrays[count]} rows", feed)
    return [array for name, array in arrays.items() if name not in {count for _, _, count in axes}]


class Judge:
    def __init__(self, sample, result, report, classes):
        self.sample, self.result, self.report = sample, result, report
        self.half = bool(HALVES.search(onnx.printer.to_text(sample.model)))
        changed = {change.get("tensor") for change in report["interface_changes"] if change["code"] not in PADDING}
        self.retyped = [index for index, y in enumerate(result.graph.output) if y.name in changed]
        applied = {rewrite["rule"] for rewrite in report["rewrites"]}
        kinds = {classes.get(rule, "exact") for rule in applied}
        bound = APPROXIMATION * ("approximate" in kinds)
        atol, rtol, rounding = sample.tolerance or (bound, bound, True)
        self.loose = Tolerance(rounding * (HALF_ROUNDING if self.half else ROUNDING), atol, rtol)
        # Folding evaluates an op with our own arithmetic, whose last digit need not be the oracle's.
        exact = kinds <= {"exact", "repair"} and not applied & {"fold", "precompute"} and not changed
        self.tolerance = replace(self.loose, rounding=0) if exact else self.loose

    def compare_runs(self):
        """Returns how many runs were found to be right. The others prove nothing."""
        runs = [(run, feed) for run in self.sample.runs if (feed := self.retype(run.feed)) is not None]
        if not runs:
            return 0
        count = len(self.result.graph.output)
        watched = new_gather_indices(self.sample.model, self.result) if WRAPS_NO_INDEX.match(self.target) else []
        right = 0
        results = on_onnxruntime(with_outputs(self.result, watched), [feed for _, feed in runs])
        for (run, feed), outputs in zip(runs, results, strict=True):
            try:
                right += self.compare(run, feed, outputs and real_rows(self.result, outputs[:count], feed))
                for name, indices in zip(watched, outputs[count:] if outputs else [], strict=False):
                    if (indices < 0).any():
                        raise Violation("negative index", f"a new Gather reads {indices.min()} from '{name}'", feed)
            except Violation:
                if not assumptions.broken(self.report["assumptions"], self.original_values(run)):
                    raise
        return right

    @property
    def target(self):
        return self.report["target"]

    def retype(self, feed):
        """The feed in the result's input types, or None if they cannot hold it."""
        types = {x.name: helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type) for x in self.result.graph.input}
        with np.errstate(all="ignore"):
            cast = {name: array.astype(types[name]) for name, array in feed.items()}
        integers = [name for name, array in feed.items() if not is_float(array.dtype)]
        return cast if all(cast[name].tolist() == feed[name].tolist() for name in integers) else None

    def original_values(self, run):
        graph = self.sample.model.graph
        constants = {tensor.name: tensor for tensor in graph.initializer}
        constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
        return {
            **(on_reference(self.sample.model, run.feed, everything=True) or {}),
            **{name: numpy_helper.to_array(tensor) for name, tensor in constants.items() if tensor.data_type},
            **run.feed,
            **{y.name: array for y, array in zip(graph.output, run.expected, strict=True)},
        }

    def differs(self, expected, actual, tolerance):
        return difference(expected, actual, tolerance, self.retyped)

    def oracles_disagree(self, run):
        second = run.oracle == "onnxruntime" and on_reference(self.sample.model, run.feed)
        return bool(second and difference(run.expected, second, self.loose))

    def result_on_reference(self, feed):
        return real_rows(self.result, on_reference(self.result, feed), feed)

    def same_on_reference(self, run, feed):
        original = run.expected if run.oracle == "generator" else on_reference(self.sample.model, run.feed)
        result = self.result_on_reference(feed)
        return bool(original and result and not self.differs(original, result, self.tolerance))

    def compare(self, run, feed, outputs):
        """Whether this run shows that the result is right. Raises if it shows that it is wrong."""
        if not outputs:
            return self.compare_without_ort(run, feed, outputs)
        if fault := self.differs(run.expected, outputs, self.tolerance):
            # ONNX Runtime's last digit depends on an element's place in memory, and on which Casts it drops.
            rounded = not self.differs(run.expected, outputs, self.loose)
            if rounded and self.same_on_reference(run, feed):
                return True
            if self.oracles_disagree(run):
                return False
            if self.is_corner_case(feed) and self.same_on_reference(run, feed):
                return True
            raise Violation("wrong result", f"{fault}; the oracle is {run.oracle}", feed)
        if self.half:
            self.compare_in_half(run, feed)
        return True

    def compare_without_ort(self, run, feed, fault):
        outputs = self.result_on_reference(feed)
        wrong = outputs and self.differs(run.expected, outputs, self.tolerance)
        right = outputs and (not wrong or self.same_on_reference(run, feed))
        if right and (fault.lacks_kernel or self.is_corner_case(feed)):
            return True
        if self.oracles_disagree(run) or (fault.lacks_kernel and (not outputs or self.is_corner_case(feed))):
            return False
        if fault.lacks_kernel:
            raise Violation("wrong result", f"on onnx.reference, {wrong}; the oracle is {run.oracle}", feed)
        raise Violation("cannot run", fault.message, feed)

    def compare_in_half(self, run, feed):
        """ONNX Runtime computes float16 in float32, so only the reference shows an overflow."""
        outputs = self.result_on_reference(feed)
        wrong = outputs and self.differs(run.expected, outputs, replace(self.loose, rounding=5 * HALF_ROUNDING))
        if wrong and not self.oracles_disagree(run) and not self.is_corner_case(feed):
            raise Violation("wrong in float16", f"on onnx.reference, {wrong}; the oracle is {run.oracle}", feed)

    def is_corner_case(self, feed):
        """Whether the result meets what a runtime is known to get wrong, so that the other one has the last word.

        Both mishandle empty tensors in some ops, and ONNX Runtime misorders some int64 values beyond 32 bits.
        """
        values = on_reference(self.result, feed, everything=True) or feed
        nodes = [node for node in self.result.graph.node if node.op_type != "Constant"]
        computed = {name for node in nodes for name in node.output}.union(feed)
        ordered = {name for node in nodes if node.op_type in ORDERING for name in node.input}
        empty = any(not values[name].size for name in computed & values.keys())
        return empty or not assumptions.fits_int32([values[name] for name in ordered & values.keys()])
