"""Development tools. Run them from the root of the repository: ./dev exec python -m tools.NAME."""

import os

# Microsoft's later builds of ONNX Runtime report their use unless they find this. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
