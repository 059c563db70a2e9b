"""The generated rows and LIBSVM files that the scenario sends."""

import csv
import io
import random
import subprocess
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.calls import encode


def table(seed, n_rows):
    """Generated rows with every column type, gaps in each, and a target of each kind."""
    rng = random.Random(seed)
    rows = []
    for index in range(n_rows):
        group = index % 3
        width, height = rng.gauss(10 + 2 * group, 1.1), rng.gauss(50 - 6 * (group == 1), 3)
        depth = rng.gauss(0, 1)
        row = {
            "width": round(width, 3),
            "height": round(height, 3),
            "depth": round(depth, 3),
            "colour": rng.choice(["red", "green", "grün", ["red", "green", "blue"][group]]),
            "ripe": rng.random() < 0.3 + 0.2 * group,
            "picked": str(date(2024, 1, 1) + timedelta(rng.randrange(300) + 30 * group)),
            "kind": ["apple", "pear", "plum"][group],
            "large": width + rng.gauss(0, 0.8) > 12.3,
            "grade": 10 * group + 10,
            "price": round(3 * width - 0.4 * height + depth**2 + rng.gauss(0, 0.5), 3),
            "weight": rng.choice([0.5, 1, 1, 3]),
            "farm": f"farm {index // 3 % 4}",
        }
        for offset, name in enumerate(["height", "colour", "ripe", "picked"]):
            if index % 13 == offset + 1:
                row[name] = None
        rows.append(row)
    return rows


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def sparse_rows(seed, n_rows, indices=(1, 2, 3, 5, 8, 13, 40)):
    rng = random.Random(seed)
    return [
        {"label": [3, 1, 2][row % 3]}
        | {
            str(index): round(rng.gauss(1 + (row + index) % 3, 0.7), 3)
            for index in indices
            if index == 1 or rng.random() < 0.6
        }
        for row in range(n_rows)
    ]


def as_libsvm(rows):
    return "".join(
        " ".join([str(row["label"]), *(f"{k}:{v}" for k, v in row.items() if k != "label")]) + "\n"
        for row in rows
    )


def libsvm_files(name, flags):
    """A model of `svm-train`, and the range file of `svm-scale` if its name asks for one."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "rows").write_text(as_libsvm(sparse_rows(3, 36)))
        if name.endswith("range"):
            target = ["-y", "-1", "1"] if "svr" in name else []
            scale = ["svm-scale", *target, "-s", "range", "rows"]
            (folder / "rows").write_bytes(
                subprocess.check_output(scale, cwd=folder, stderr=subprocess.DEVNULL)
            )
        subprocess.check_output(["svm-train", "-q", *flags.split(), "rows", "file"], cwd=folder)
        return {
            path.name: encode(path.read_bytes()) for path in folder.iterdir() if path.name != "rows"
        }
