"""Holds the manual against the product. docs/testing.md says how to write a page that these tests can run."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ONNXFIT", ROOT / "build/onnxfit")).resolve()
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md", "models/*.md", "tests/*/*.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text()


def paste(command, folder=ROOT):
    """Runs a line as a user would, with onnxfit on PATH."""
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md"}
    shell = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


def succeed(command, folder=ROOT, codes=(0,)):
    done = paste(command, folder)
    assert done.returncode in codes, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout
