import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from tools.harness.backends import ONNXJS, RUNNERS, chromium, node
from tools.harness.install import HarnessError, node_package

EXAMPLE = Path(__file__).parents[2] / "examples/onnxjs"
LIBRARY_FILES = ("onnx.min.js", "onnx-wasm.wasm", "onnx-worker.js")

# What a reader sees once the page is done.
READ_PAGE = """document.querySelector('main[aria-busy=false]') && {
  ...Object.fromEntries([...document.querySelectorAll('[id]')].map(element => [element.id, element.textContent])),
  logits: [...document.querySelectorAll('#scores td:last-child')].map(cell => cell.textContent),
}"""


class PageError(HarnessError):
    """The page shows no answer."""


@dataclass(frozen=True)
class Answer:
    label: str
    logits: list[float]
    backend: str  # The one that ONNX.js used.
    load_seconds: float
    run_seconds: float


@contextmanager
def serve(model: Path, question: Path, port: int = 0) -> Iterator[str]:
    """Serves the page's files and no others, to this machine alone. Yields its address."""
    library = node_package(*ONNXJS) / "dist"
    files = {"/": EXAMPLE / "index.html", "/classify.js": EXAMPLE / "classify.js"}
    files |= {"/model.onnx": model, "/question.json": question}
    files |= {f"/{name}": library / name for name in LIBRARY_FILES}

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str(files.get(urlsplit(path).path, ""))

        def end_headers(self) -> None:
            self.send_header("Cache-Control", "no-store")  # The next model has the same address.
            super().end_headers()

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            """Only errors are logged."""

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def visit(address: str, backend: str | None, seconds: int = 120) -> Answer:
    """Opens the page in a new browser, on this backend or with none named."""
    url = f"{address}?backend={backend}" if backend else address
    command = [node(), str(RUNNERS / "visit.js"), chromium(), url, READ_PAGE, str(seconds)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 60, check=False)
    if not done.stdout:
        raise PageError(f"Chromium ended early:\n{done.stderr[-2000:]}")
    outcome = json.loads(done.stdout)
    if "error" in outcome:
        raise PageError(outcome["error"])
    shown = outcome["value"]
    if shown["status"]:
        raise PageError(shown["status"])
    logits = [float(logit) for logit in shown["logits"]]
    return Answer(shown["answer"], logits, shown["backend"], float(shown["load"]), float(shown["run"]))
