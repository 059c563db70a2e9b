"""LIBSVM's own programs, as the truth about its files."""

import io
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

needs_libsvm = pytest.mark.skipif(
    not shutil.which("svm-predict"), reason="svm-predict (Debian: libsvm-tools) is not installed"
)


class Libsvm:
    def __init__(self, folder):
        self.folder = folder

    def _run(self, command, **files):
        for name, content in files.items():
            (self.folder / name).write_bytes(content)
        done = subprocess.run(command.split(), cwd=self.folder, capture_output=True, check=True)
        return done.stdout

    def train(self, data, flags=""):
        self._run(f"svm-train -q {flags} data model", data=data)
        return (self.folder / "model").read_bytes()

    def fit_scaling(self, data, flags=""):
        """The scaled data, and the range file."""
        scaled = self._run(f"svm-scale {flags} -s range data", data=data)
        return scaled, (self.folder / "range").read_bytes()

    def scale(self, data, ranges):
        return self._run("svm-scale -r range data", data=data, range=ranges)

    def predict(self, model, data):
        """The predictions and, if the model has them, the probabilities by label."""
        with_probability = int(b"probB" in model)
        self._run(f"svm-predict -b {with_probability} data model out", data=data, model=model)
        lines = (self.folder / "out").read_text().splitlines()
        labels = list(map(int, lines.pop(0).split()[1:])) if with_probability else []
        table = np.loadtxt(lines, ndmin=2)
        return table[:, 0], dict(zip(labels, table[:, 1:].T, strict=True))


def as_text(x, y=None, indices=None):
    """Rows in LIBSVM's data format."""
    x = np.asarray(x, dtype=float)
    indices = range(1, x.shape[1] + 1) if indices is None else indices
    lines = (
        " ".join([str(label), *(f"{i}:{v}" for i, v in zip(indices, row, strict=True) if v)])
        for label, row in zip([0] * len(x) if y is None else y, x.tolist(), strict=True)
    )
    return "".join(f"{line}\n" for line in lines).encode()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
