"""The command line that every benchmark has."""

import argparse
import os
from collections.abc import Collection


def parser_for(
    name: str, description: str | None, parts: Collection[str]
) -> argparse.ArgumentParser:
    """Its `names` are some of `parts`, or none for all of them."""

    def part(given: str) -> str:
        if given not in parts:
            raise argparse.ArgumentTypeError(f"there is no {given}; choose from {', '.join(parts)}")
        return given

    parser = argparse.ArgumentParser(prog=f"scripts/benchmark {name}", description=description)
    parser.add_argument("names", nargs="*", type=part, help=f"by default all: {', '.join(parts)}")
    return parser


def require_data(parser: argparse.ArgumentParser) -> None:
    if "SVMD_DATA_DIR" not in os.environ:
        parser.error("set SVMD_DATA_DIR to the folder of datasets that docs/benchmarks.md lists")
