"""A model's entry of the JSON report, as objects. docs/report.schema.json describes each field."""

from dataclasses import dataclass, field, is_dataclass
from typing import Any, List, Literal, Optional, Union, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Note:
    """An assumption, a warning or a change. `code` is stable across releases, unlike `message`."""

    code: str
    message: str
    tensor: Optional[str]


@dataclass(frozen=True)
class Blocker:
    """One thing in the model that the target refuses, or would compute wrongly."""

    code: str
    message: str
    op: str
    domain: str
    node: str
    node_index: Optional[int]
    graph_path: List[str]
    tensor: Optional[str]
    silently_wrong: bool
    after_rewriting: bool
    follows: Optional[int]
    accepted_from: Optional[str]
    fixable: bool
    rules: List[str]
    assumptions: List[Note]
    reason: Optional[str]


@dataclass(frozen=True)
class Rewrite:
    rule: str
    count: int


@dataclass(frozen=True)
class Step:
    """Something to do next. `command` is a line for a shell."""

    code: str
    message: str
    command: Optional[str]


@dataclass(frozen=True)
class Outline:
    nodes: int
    opset: int
    quantized_layers: int = 0


@dataclass(frozen=True)
class Part:
    """One of the models that `onnxfit split` would cut this one into."""

    file: Optional[str]
    fits: bool
    inputs: List[str]
    outputs: List[str]
    nodes: int
    work: float
    work_known: bool = True


@dataclass(frozen=True)
class FloatNode:
    """A node of a mixed-precision model that computes in float32, and why."""

    node: str
    op: str
    code: str
    message: str


@dataclass(frozen=True)
class MixedPrecision:
    type: Literal["float16", "bfloat16"]
    work: float
    error: float
    in_float32: List[FloatNode]


@dataclass(frozen=True)
class Verification:
    status: Literal["passed", "partial", "failed", "skipped"]
    message: str
    tensor: Optional[str]
    rule: Optional[str]


@dataclass(frozen=True)
class Report:
    """The outcome for one model and one target. `str` gives it as the command prints it."""

    path: Optional[str]
    target: str
    output: Optional[str]
    status: Literal["fits", "fixable", "does-not-fit", "mismatch", "error"]
    error: Optional[str]
    evidence: Literal["measured", "source"]
    evidence_phrase: str
    blockers: List[Blocker]
    rewrites: List[Rewrite]
    assumptions: List[Note]
    warnings: List[Note]
    interface_changes: List[Note]
    notes: List[Note]
    next_steps: List[Step]
    verification: Verification
    before: Optional[Outline]
    after: Optional[Outline]
    parts: List[Part]
    exit_code: int
    text: str = field(repr=False)
    work_ratio: Optional[float] = None
    failed_on: List[str] = field(default_factory=list)
    precision: Optional[MixedPrecision] = None

    @property
    def fits(self) -> bool:
        """From `check`: whether it fits as it is. From `convert`: whether the result does."""
        return self.status == "fits"

    def __bool__(self) -> bool:
        return self.fits and not self.failed_on

    def __str__(self) -> str:
        return self.text


def from_json(kind: Any, value: Any) -> Any:
    """Builds a `kind` by following its annotations."""
    if value is None:
        return None
    if get_origin(kind) is Union:
        return from_json(get_args(kind)[0], value)
    if get_origin(kind) is list:
        return [from_json(get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: from_json(hint, value.get(name)) for name, hint in get_type_hints(kind).items()})
    return value
