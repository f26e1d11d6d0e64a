"""`python -m onnxfit` is the `onnxfit` command, for where that is not on PATH."""

import os
import sys

from onnxfit._program import find_program

if __name__ == "__main__":
    os.execv(find_program(), ["onnxfit", *sys.argv[1:]])
