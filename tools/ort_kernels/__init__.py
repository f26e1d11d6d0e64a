"""Writes the kernel tables of ONNX Runtime by asking each release which nodes it can load."""
