"""Generated tables of the kinds that the manual's examples speak of."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl


def examples_of_judging():
    rng = np.random.default_rng(0)
    rare = rng.random(1000) < 0.03
    first, second = rng.normal(size=(2, 1000)) + 2.5 * rare
    hours = np.arange(1000)
    warmth = 10 * np.sin(hours / 24 * 2 * np.pi) + rng.normal(size=1000)
    frames = {
        "claims.csv": {"amount": first, "delay": second, "status": np.where(rare, "fraud", "ok")},
        "sensors.csv": {"heat": first, "noise": second, "state": np.where(rare, "fault", "ok")},
        "load.csv": {
            "time": [str(datetime(2025, 1, 1) + timedelta(hours=hour)) for hour in range(1000)],
            "hour": hours % 24,
            "warmth": warmth,
            "load": 100 + warmth**2 + 5 * rng.normal(size=1000),
        },
    }
    return {name: pl.DataFrame(columns).write_csv() for name, columns in frames.items()}
