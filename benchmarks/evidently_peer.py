"""Runs in Evidently's own environment: reads pairs of Parquet paths, and prints drifted columns."""

import json
import sys
import warnings

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset


def drifted_columns(reference: str, current: str, texts: list[str]) -> list[str]:
    """With the preset's defaults, which choose a test and its threshold for each column."""
    frames = [pd.read_parquet(path) for path in (current, reference)]
    numbers = list(frames[1].select_dtypes("number"))
    categories = [name for name in frames[1] if name not in numbers + texts]
    kinds = DataDefinition(
        numerical_columns=numbers, categorical_columns=categories, text_columns=texts
    )
    datasets = (Dataset.from_pandas(frame, data_definition=kinds) for frame in frames)
    tests = Report([DataDriftPreset()], include_tests=True).run(*datasets).dict()["tests"]
    failed = (test["metric_config"]["params"] for test in tests if test["status"] == "FAIL")
    return [params["column"] for params in failed if "column" in params]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(drifted_columns(*json.loads(line))), flush=True)
