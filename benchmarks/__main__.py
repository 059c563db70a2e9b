import sys
from importlib import import_module

_NAMES = (
    "training",
    "one_call",
    "exact",
    "searching",
    "uploading",
    "datasets",
    "time_left",
    "serving",
    "overload",
    "networks",
    "encoding",
    "text",
    "wide",
    "explaining",
    "comparing",
    "drift",
    "drift_cost",
    "cells",
    "console",
    "batch",
    "release",
)

if len(sys.argv) < 2 or sys.argv[1] not in _NAMES:
    sys.exit(f"Usage: scripts/benchmark {'|'.join(_NAMES)} [--help]")
import_module(f"benchmarks.{sys.argv[1]}").main(sys.argv[2:])
