"""LIBSVM's model file: a header of keywords, `SV`, then a line for each support vector."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast, get_args

import numpy as np
from pydantic import ValidationError

from solver.arrays import Floats, Ints, Sparse, csr_array
from svmd_core.errors import quoted
from svmd_core.exchange.libsvm.lines import LARGEST_INT, NUMBER, Line, Lines
from svmd_core.learners.kernels import KERNELS, Kernel
from svmd_core.learners.svm.libsvm import LibsvmType
from svmd_core.limits import Limits, require_class_room
from svmd_core.schemas import type_of

_KERNELS = {
    kernel.libsvm_name: kernel
    for kernel in KERNELS.values()
    if kernel.libsvm_name and not kernel.is_precomputed
}
"""A precomputed model's file does not say how many kernel values a row has, so it is not read."""
_KERNEL_KEYWORDS = ("degree", "gamma", "coef0")
_KEYWORDS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv"),
    *("rho", "label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
_N_DENSITY_MARKS = 10


@dataclass(frozen=True, eq=False)
class ModelFile:
    """Classes are in the file's order, and pairs run (0,1), (0,2) … (1,2) … over that order."""

    type: LibsvmType
    kernel: Kernel
    rho: list[float]
    coefficients: Floats
    """A row per support vector, and a column for each class but its own; one without classes."""
    indices: Ints
    """The feature index of each column of `vectors`, ascending."""
    vectors: Sparse
    labels: list[int]
    class_sizes: list[int]
    """The support vectors come class by class, so many of each."""
    prob_a: list[float]
    prob_b: list[float]
    density_marks: list[float]


def read_model_file(data: bytes, limits: Limits) -> ModelFile:
    lines = Lines("model file", data)
    header = _Header(lines)
    kind = cast(LibsvmType, header.choice("svm_type", get_args(LibsvmType)))
    kernel = _read_kernel(header)
    [n_classes], [n_vectors] = header.wholes("nr_class", 1), header.wholes("total_sv", 1)
    classifies = kind in ("c_svc", "nu_svc")
    if n_classes < 2 or (n_classes > 2 and not classifies):
        wanted = "2 or more" if classifies else "2"
        raise header.line("nr_class").error(f"a {kind} model needs nr_class {wanted}; retrain it")
    require_class_room(n_classes, limits)
    n_pairs = n_classes * (n_classes - 1) // 2
    labels, class_sizes = _read_classes(header, n_classes, n_vectors) if classifies else ([], [])
    sigmoids = classifies and (header.has("probA") or header.has("probB"))
    noise = kind.endswith("svr") and header.has("probA")
    prob_a = header.reals("probA", n_pairs) if sigmoids or noise else []
    prob_b = header.reals("probB", n_pairs) if sigmoids else []
    marks = _read_density_marks(header) if kind == "one_class" else []
    rho = header.reals("rho", n_pairs)
    coefficients, indices, vectors = _read_vectors(lines, n_vectors, n_classes - 1)
    return ModelFile(
        type=kind,
        kernel=kernel,
        rho=rho,
        coefficients=coefficients,
        indices=indices,
        vectors=vectors,
        labels=labels,
        class_sizes=class_sizes,
        prob_a=prob_a,
        prob_b=prob_b,
        density_marks=marks,
    )


def write_model_file(file: ModelFile) -> bytes:
    """Numbers are written with all the digits that it takes to read them back exactly."""
    parameters = file.kernel.parameters
    header: dict[str, Sequence[object]] = {
        "svm_type": [file.type],
        "kernel_type": [file.kernel.libsvm_name],
        **{field: [parameters[field]] for field in _KERNEL_KEYWORDS if field in parameters},
        "nr_class": [len(file.labels) or 2],
        "total_sv": [len(file.coefficients)],
        "rho": file.rho,
        "label": file.labels,
        "probA": file.prob_a,
        "probB": file.prob_b,
        "prob_density_marks": file.density_marks,
        "nr_sv": file.class_sizes,
    }
    out = bytearray()
    for keyword, values in header.items():
        if values:
            out += f"{keyword} {' '.join(map(str, values))}\n".encode()
    out += b"SV\n"
    vectors, indices = file.vectors, file.indices[file.vectors.indices]
    cells = vectors.data.astype(np.int64) if file.kernel.is_precomputed else vectors.data
    for row, (start, stop) in zip(file.coefficients, pairwise(vectors.indptr), strict=True):
        pairs = map("{}:{}".format, indices[start:stop].tolist(), cells[start:stop].tolist())
        out += " ".join([*map(str, row.tolist()), *pairs, "\n"]).encode()
    return bytes(out)


class _Header:
    """The lines before `SV`, by keyword."""

    def __init__(self, lines: Lines) -> None:
        self._lines: dict[str, Line] = {}
        for line in lines:
            keyword = line.text.split(maxsplit=1)[0]
            if keyword == "SV":
                self._end = line
                return
            if keyword == "solver_type":
                raise line.error("it is LIBLINEAR's; send a file that svm-train wrote")
            if keyword not in _KEYWORDS:
                raise line.error(
                    f"{quoted(keyword)} is no keyword of LIBSVM's; send a file that svm-train "
                    "wrote, or that svmd exported"
                )
            if self.has(keyword):
                raise line.error(f"`{keyword}` is given twice; keep one")
            self._lines[keyword] = line
        raise lines.cut_short("the line `SV`")

    def has(self, keyword: str) -> bool:
        return keyword in self._lines

    def line(self, keyword: str) -> Line:
        if not self.has(keyword):
            raise self._end.error(f"the header ends without `{keyword}`; add it")
        return self._lines[keyword]

    def choice(self, keyword: str, choices: tuple[str, ...]) -> str:
        [word] = self._tokens(keyword, 1)
        if word not in choices:
            raise self.line(keyword).error(
                f"the {keyword} {quoted(word)} is not supported; use one of {', '.join(choices)}"
            )
        return word

    def reals(self, keyword: str, count: int) -> list[float]:
        return [self.line(keyword).real(token) for token in self._tokens(keyword, count)]

    def wholes(self, keyword: str, count: int, least: int = 0) -> list[int]:
        return [self.line(keyword).whole(token, least) for token in self._tokens(keyword, count)]

    def _tokens(self, keyword: str, count: int) -> list[str]:
        line = self.line(keyword)
        tokens = line.text.split(maxsplit=count + 1)[1:]
        if len(tokens) != count:
            found = "more" if len(tokens) > count else len(tokens)
            values = "value" if count == 1 else "values"
            raise line.error(f"`{keyword}` needs {count} {values} and has {found}; correct it")
        return tokens


def _read_kernel(header: _Header) -> Kernel:
    kind = _KERNELS[header.choice("kernel_type", tuple(_KERNELS))]
    values = {
        field: header.wholes(field, 1)[0] if field == "degree" else header.reals(field, 1)[0]
        for field in _KERNEL_KEYWORDS
        if field in kind.model_fields
    }
    try:
        return kind.model_validate({"type": type_of(kind)} | values)
    except ValidationError as error:
        first = error.errors()[0]
        field = str(first["loc"][0])
        reason = first["msg"].replace("Input", f"`{field}`")
        raise header.line(field).error(f"{reason}; retrain the model") from error


def _read_classes(header: _Header, n_classes: int, n_vectors: int) -> tuple[list[int], list[int]]:
    labels = header.wholes("label", n_classes, least=-LARGEST_INT - 1)
    if len(set(labels)) < n_classes:
        raise header.line("label").error("a label is listed twice; correct it")
    sizes = header.wholes("nr_sv", n_classes)
    if sum(sizes) != n_vectors:
        raise header.line("nr_sv").error(
            f"`nr_sv` adds up to {sum(sizes)} and `total_sv` is {n_vectors}; correct one"
        )
    return labels, sizes


def _read_density_marks(header: _Header) -> list[float]:
    if not header.has("prob_density_marks"):
        return []
    marks = header.reals("prob_density_marks", _N_DENSITY_MARKS)
    if marks != sorted(marks):
        raise header.line("prob_density_marks").error("the marks must ascend; correct them")
    return marks


def _read_vectors(lines: Lines, n_vectors: int, width: int) -> tuple[Floats, Ints, Sparse]:
    """Arrays grow by what is read, never by a count or an index that the file states."""
    pair = rf"[0-9]{{1,10}}+:{NUMBER}"
    well_formed = re.compile(rf"\s*+{NUMBER}(?:\s++{NUMBER}){{{width - 1}}}+(?:\s++{pair})*+\s*+")
    coefficients, entries, starts = array("d"), array("d"), array("q", [0])
    padded = False
    for line in lines:
        if len(starts) > n_vectors:
            raise line.error(f"`total_sv` is {n_vectors} and this is one more; correct it")
        # svm-train ends these lines with a space and a line end; some editors strip both.
        if padded and not line.text.endswith("\n"):
            raise line.error("it breaks off; send the whole file, with its last line end")
        padded = line.text.endswith(" \n")
        if not well_formed.fullmatch(line.text):
            raise _fault_in(line, width)
        numbers = np.array(line.text.replace(":", " ").split(), dtype=np.float64)
        index = numbers[width::2]
        ascends = not len(index) or ((index[1:] > index[:-1]).all() and index[-1] <= LARGEST_INT)
        if not ascends or not np.isfinite(numbers).all():
            raise _fault_in(line, width)
        coefficients.frombytes(numbers[:width].tobytes())
        entries.frombytes(numbers[width:].tobytes())
        starts.append(len(entries) // 2)
    if len(starts) <= n_vectors:
        raise lines.cut_short(f"support vector {len(starts)} of {n_vectors}")
    written, values = np.frombuffer(entries).reshape(-1, 2).T
    indices, columns = np.unique(written.astype(np.int64), return_inverse=True)
    parts = values.copy(), columns, np.array(starts)
    vectors = csr_array(parts, shape=(n_vectors, len(indices)))
    return np.array(coefficients).reshape(-1, width), indices, vectors


def _fault_in(line: Line, width: int) -> Exception:
    """Go through a support vector's line again, slowly, to say what is wrong with it."""
    tokens = line.text.split()
    for token in tokens[:width]:
        line.real(token)
    previous = -1
    for token in tokens[width:]:
        index, colon, value = token.partition(":")
        if not colon or not index.isdigit():
            return line.error(f"{quoted(token)} stands where index:value belongs; correct it")
        if line.whole(index) <= previous:
            return line.error(f"index {index} follows index {previous}; make the indices ascend")
        line.real(value)
        previous = int(index)
    return line.error(f"a support vector needs {width} coefficients; send the whole file")
