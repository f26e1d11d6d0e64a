"""The registry of generators, and of the command lines that force their rules."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

NEWEST_OPSET = 24  # Of those that both oracles run.
DEFAULT_TARGETS = f"opset-{NEWEST_OPSET} tensorrt-7.2"


@dataclass(frozen=True)
class Generator:
    name: str
    build: Callable
    rules: tuple
    opsets: tuple
    targets: tuple
    options: tuple
    cases: int
    total: bool = False


_registry = {}


def parse_opsets(text):
    """The opsets of "11+", "9-12" or "10". Old ones come more often, since more targets take them."""
    low, _, high = text.replace("+", f"-{NEWEST_OPSET}").partition("-")
    opsets = range(int(low), max(int(low), int(high or low)) + 1)
    return (*opsets, *(opset for opset in opsets if 9 <= opset <= 13), *(opset for opset in opsets if opset == 11))


def generator(rules, *, opsets="7+", on=DEFAULT_TARGETS, deny="", disable="", options="", cases=24, total=False):
    """Registers a function that builds a model in a Case and returns its outputs. Lists are words in one string."""

    def register(build):
        family = build.__module__.rpartition(".")[2]
        earlier = sum(other.build is build for other in _registry.values())
        name = f"{family}.{build.__name__}" + (f".{earlier + 1}" if earlier else "")
        assert name not in _registry, f"two generators are called {name}"
        words = [f"--deny-op={op}" for op in deny.split()] + [f"--disable-rule={rule}" for rule in disable.split()]
        words += options.split()
        lists = tuple(rules.split()), parse_opsets(opsets), tuple(on.split()), tuple(words)
        _registry[name] = Generator(name, build, *lists, cases, total)
        return build

    return register


def all_generators():
    package = importlib.import_module(f"{__package__}.rules")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_registry.items()))
