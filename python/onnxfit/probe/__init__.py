"""Measures what a backend accepts, and writes its target file. Run `python -m onnxfit.probe --help`.

Only that command is public: the modules here may change.
"""
