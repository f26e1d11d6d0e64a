"""Serves the page in examples/onnxjs on 127.0.0.1, until Ctrl-C."""

import argparse
import contextlib
import signal
import sys
from pathlib import Path

from tools.harness.install import HarnessError
from tools.onnxjs_page.page import EXAMPLE, serve


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.onnxjs_page", description=__doc__)
    parser.add_argument("model", type=Path, help="a text classifier, converted for onnxjs")
    parser.add_argument(
        "question", type=Path, nargs="?", default=EXAMPLE / "question.json", help="default: the small BERT's"
    )
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 picks a free one")
    arguments = parser.parse_args()
    for path in (arguments.model, arguments.question):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    try:
        with serve(arguments.model, arguments.question, arguments.port) as address:
            print(f"Open {address} in a browser. Ctrl-C ends this.", flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                signal.pause()
    except HarnessError as error:
        sys.exit(str(error))
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot serve on port {arguments.port}: {error}. Choose another with --port.")


if __name__ == "__main__":
    main()
