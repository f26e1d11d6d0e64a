"""Serves the page in examples/onnxjs, and reads its answer in headless Chromium."""
