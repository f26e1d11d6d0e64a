"""The benchmarks. Each yields the lines of a Markdown table, whose ratios are to its first row."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tools.bench import half, rivals, simplify
from tools.bench.process import Command, Figures, Task, compare, duration
from tools.harness.install import execute, once

GROWTH = {"nodes": 10_000, "width": 2_000, "subgraphs": 2_000, "blockers": 5_000}
FIND_CONFORMANCE = "from tools.harness.conformance import conformance; print(conformance())"


def model(kind: str, size: int) -> Path:
    def make(folder: Path) -> None:
        execute(sys.executable, "-m", "tools.bench.models", kind, str(size), folder)

    return once(f"bench-{kind}-{size}", make) / "model.onnx"


def row(figures: Figures, base: Figures) -> str:
    if figures.failure:
        return f"| {figures.label} | {figures.failure} | | | |"
    ratio = "" if base.failure else f"{figures.seconds / base.seconds:.3g}"
    times = f"{duration(figures.seconds)} | {ratio} | {duration(figures.cpu_seconds)}"
    return f"| {figures.label} | {times} | {figures.mib:,.0f} MiB |"


@dataclass(frozen=True)
class Bench:
    onnxfit: Path
    scratch: Path
    with_simplifiers: bool

    def convert(self, path: Path, target: str = "tensorrt-7.2") -> Task:
        return Task("onnxfit", [self.onnxfit, "convert", path, "--target", target, "-o", "out.onnx", "--no-verify"])

    def verified(self, path: Path) -> Task:
        command = [*self.convert(path).command[:-1], "--require-verified"]
        return Task("onnxfit, with verification", command, rounds=1)

    def others(self, path: Path) -> list[Task]:
        return [rivals.graphsurgeon(path), *(rivals.simplifiers(path) if self.with_simplifiers else [])]

    def table(self, title: str, *groups: list[Task]) -> Iterator[str]:
        yield f"| {title} | Time | Ratio | CPU time | Peak memory |"
        yield "|---|--:|--:|--:|--:|"
        for tasks in groups:
            measured = compare(tasks, self.scratch)
            yield from (row(figures, measured[0]) for figures in measured)

    def weights(self) -> Iterator[str]:
        path = model("weights", 1024)
        tasks = [rivals.copy(path), self.convert(path), *self.others(path), self.verified(path)]
        return self.table("1 GiB of weights", [*tasks, rivals.one_session(path)])

    def huge(self) -> Iterator[str]:
        path = model("weights", 5120)
        copies = [rivals.copy(path, path.with_suffix(".data")), self.convert(path)]
        tasks = [*(replace(task, rounds=3) for task in copies), self.verified(path), rivals.one_session(path)]
        return self.table("5 GiB of external weights", tasks)

    def nodes(self) -> Iterator[str]:
        path = model("nodes", 100_000)
        return self.table("100,000 nodes, 8,700 of them refused", [self.convert(path), *self.others(path)])

    def varied(self) -> Iterator[str]:
        path = model("varied", 100_000)
        return self.table("100,000 nodes of 72 op types", [self.convert(path), rivals.graphsurgeon(path)])

    def growth(self) -> Iterator[str]:
        def task(kind: str, size: int) -> Task:
            convert = self.convert(model(kind, size), "tensorrt-8.2" if kind == "subgraphs" else "tensorrt-7.2")
            return replace(convert, label=f"{kind}: {size:,}", exit_codes=(1,) if kind == "blockers" else (0,))

        return self.table("Growth", *([task(kind, size), task(kind, 10 * size)] for kind, size in GROWTH.items()))

    def startup(self) -> Iterator[str]:
        check: Command = [self.onnxfit, "check", model("nodes", 50), "--target", "tensorrt-7.2"]
        python = Task('`python -c "import onnx"`', [sys.executable, "-c", "import onnx"], rounds=21)
        return self.table("A model of 50 nodes", [python, Task("`onnxfit check`", check, (1,), rounds=21)])

    def zoo(self) -> Iterator[str]:
        folder = Path(execute(sys.executable, "-c", FIND_CONFORMANCE).strip())

        def task(target: str) -> Task:
            command: Command = [self.onnxfit, "convert", folder, "--target", target, "-o", "out", "--no-verify"]
            return Task(f"to `{target}`", command, (0, 1), rounds=3)

        title = f"{len(list(folder.rglob('*.onnx'))):,} conformance cases"
        return self.table(title, [task(target) for target in ("tensorrt-7.2", "tensorrt-8.6", "opset-13")])

    def simplify(self) -> Iterator[str]:
        return simplify.table(self.onnxfit, self.scratch)

    def half(self) -> Iterator[str]:
        return half.table(self.onnxfit, self.scratch)


SPEED = (Bench.weights, Bench.nodes, Bench.varied, Bench.growth, Bench.startup, Bench.zoo, Bench.huge)
PARTS = {part.__name__: part for part in (*SPEED, Bench.simplify, Bench.half)}
