"""Measures onnxfit's speed and memory beside other tools, and prints the tables of the manual."""

import argparse
import sys
from pathlib import Path

from tools.bench.parts import PARTS, Bench
from tools.harness.install import CACHE, HarnessError


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--onnxfit", type=Path, default="build/onnxfit", metavar="PROGRAM")
    parser.add_argument("--quick", action="store_true", help="leave onnxslim and onnxsim out of weights and nodes")
    args = parser.parse_args()
    if unknown := [name for name in args.parts if name not in PARTS]:
        parser.error(f"no part is named '{unknown[0]}'. There are: {', '.join(PARTS)}.")
    # Outputs go to the disk that the models are on.
    bench = Bench(args.onnxfit.resolve(), CACHE, with_simplifiers=not args.quick)
    try:
        for name in args.parts or PARTS:
            for line in PARTS[name](bench):
                print(line, flush=True)
            print()
    except (HarnessError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
