import argparse
import os
from pathlib import Path

from benchmarks import searching, training
from benchmarks.tasks import TASKS

parser = argparse.ArgumentParser(prog="scripts/benchmark", description="svmd beside its peers.")
commands = parser.add_subparsers(dest="command", required=True)
train = commands.add_parser("training", help=training.__doc__)
train.add_argument("names", nargs="*", help=f"by default all: {', '.join(TASKS)}")
train.add_argument("--chart", type=Path, help="write a chart of the main tasks to this file")
search = commands.add_parser("searching", help=searching.__doc__)
search.add_argument("names", nargs="*", help=f"by default all: {', '.join(searching.PARTS)}")
arguments = parser.parse_args()

if "SVMD_DATA_DIR" not in os.environ:
    parser.error("set SVMD_DATA_DIR to the folder of datasets that docs/benchmarks.md lists")
if unknown := set(arguments.names) - set(
    TASKS if arguments.command == "training" else searching.PARTS
):
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
if arguments.command == "training":
    training.run(arguments.names, arguments.chart)
else:
    searching.run(arguments.names)
