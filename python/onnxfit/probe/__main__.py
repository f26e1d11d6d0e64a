"""The entry point, which says what is missing before anything that needs it is imported."""

import sys

NEEDS = "onnxfit.probe needs Python 3.11 or later, and `pip install 'onnxfit[probe]'`"

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  The rest of the package runs on 3.8.
        sys.exit(f"{NEEDS}. The backend may stay in its own Python: pass that with --python.")
    try:
        import onnx  # noqa: F401
    except ImportError:
        sys.exit(f"{NEEDS}.")
    from onnxfit.probe.cli import main

    sys.exit(main())
