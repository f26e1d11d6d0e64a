"""The onnxfit program, run on many models at once."""

import functools
import json
import os
import subprocess
from pathlib import Path

PROGRAM = os.environ.get("ONNXFIT", str(Path(__file__).resolve().parents[2] / "build/onnxfit"))
SECONDS = 300


@functools.cache
def rule_classes():
    listing = subprocess.run([PROGRAM, "rules", "--format=json"], capture_output=True, check=True).stdout
    return {rule["name"]: rule["class"] for rule in json.loads(listing)}


def run(command, paths, options):
    """The report's entries, one for each path. If the process dies, each model is tried alone to find the cause."""
    if not paths:
        return []
    try:
        done = subprocess.run(
            [PROGRAM, command, *paths, *options, "--format=json"], capture_output=True, text=True, timeout=SECONDS
        )
        entries = {entry["path"]: entry for entry in json.loads(done.stdout)["models"]}
        return [entries[str(path)] for path in paths]
    except subprocess.TimeoutExpired:
        error = f"no answer in {SECONDS} seconds"
    except (ValueError, KeyError):
        error = f"no report, and the exit status {done.returncode}: {done.stderr[-600:]}"
        if done.returncode == 2:  # The command line is wrong, and so for all alike.
            return [{"exit_code": 2, "error": error}] * len(paths)
    if len(paths) == 1:
        return [{"exit_code": 4, "error": error}]
    return [run(command, [path], options)[0] for path in paths]


def convert(paths, folder, options):
    return run("convert", paths, [*options, "--no-verify", "-o", folder])


def check(paths, options):
    return run("check", paths, options)


def reasons(entry):
    """Why a model does not fit, or the error."""
    blockers = [blocker for blocker in entry.get("blockers", []) if not blocker["fixable"]] or entry.get("blockers", [])
    return entry["error"] or "; ".join(f"{b['op'] or b['code']}: {b['reason'] or b['message']}" for b in blockers[:2])
