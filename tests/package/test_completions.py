"""Types a line and Tab into each real shell, on a terminal."""

import os
import pty
import select
import subprocess

import pytest

from . import need

# How to start each shell, and what to type first. SHARE is the package's folder.
SHELLS = {
    "bash": (["--norc", "-i"], '. "$SHARE/bash-completion/completions/onnxfit"'),
    "zsh": (["-f", "-i"], 'fpath=("$SHARE/zsh/site-functions" $fpath); autoload compinit; compinit -uD'),
    "fish": (["--no-config", "-i"], 'source "$SHARE/fish/vendor_completions.d/onnxfit.fish"'),
}
LINES = {
    "conv": "convert",
    "convert --allow-r": "convert --allow-retype",
    "check --exact mod": "check --exact model.onnx",
    "check model.onnx -t tensorrt-r": "check model.onnx -t tensorrt-rtx",
    "check --target=tensorrt-r": "check --target=tensorrt-rtx",
    "check --target onnxjs,tensorrt-r": "check --target onnxjs,tensorrt-rtx",
    "check --target ./boa": "check --target ./board.toml",
    "check --format ma": "check --format markdown",
    "check --fail-on u": "check --fail-on unfixable",
    "convert --disable-rule one-ho": "convert --disable-rule one-hot",
    "targets tensorrt-r": "targets tensorrt-rtx",
}
# Stands in for the program, so that Enter writes down the completed line.
RECORDER = """#!/bin/sh
[ "$1" != __complete ] || exec "$SHARE/../bin/onnxfit" "$@"
echo "$*" >>typed
"""


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, unpacked, tmp_path):
    options, setup = SHELLS[shell]
    for name in ("model.onnx", "board.toml", "converted"):
        (tmp_path / name).touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/onnxfit").write_text(RECORDER)
    (tmp_path / "bin/onnxfit").chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": tmp_path, "TERM": "dumb", "SHARE": unpacked / "share"}
    command = ["setsid", "--ctty", need(shell), *options]

    terminal, device = pty.openpty()
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, cwd=tmp_path, env=env) as process:
        keys = [setup, *(f"onnxfit {line}\t" for line in LINES), "exit"]
        os.write(terminal, "".join(f"{line}\n" for line in keys).encode())
        screen = b""
        for _ in range(6000):
            if process.poll() is not None:
                break
            screen += os.read(terminal, 1 << 16) if select.select([terminal], [], [], 0.02)[0] else b""
        process.kill()
    os.close(terminal)
    os.close(device)
    assert (tmp_path / "typed").read_text().splitlines() == list(LINES.values()), screen
