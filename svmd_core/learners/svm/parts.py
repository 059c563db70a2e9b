"""An SVM's subproblems as parts of a job: what a worker is given, and what it hands back."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, get_args

import numpy as np

import solver
from solver.arrays import Matrix, csr_array
from solver.blas import serial_blas
from solver.subproblems import Division, Solved, Subproblem
from svmd_core.archive import Archive, pack_matrix, unpack_matrix
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.kernels import describe_kernel, parse_kernel
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.learners.stored_machines import pack_machines, unpack_machines
from svmd_core.scheduling import run_parts

_FORMAT = 1
"""Of a packed part and its result. It is in the part's key, so a new format is computed anew."""
_ROWS_PER_PART = 16_000
"""Enough to repay a few transactions, and little to lose in a crash."""
_FEWEST_PARTS = 16
"""Parts are smaller where that is needed to keep the threads busy."""
_SPARSE_BELOW = 0.5
_LEARNERS = {learner.__name__: learner for learner in get_args(solver.Learner)}


def solve_in_parts(x: Matrix, division: Division, seed: int, budget: Budget) -> list[Solved]:
    """The result does not depend on who solves which part."""
    digest = cache(lambda: _digest(x))
    parts = [_Part(x, division, run, seed, digest) for run in _bundles(division.sizes)]
    # The limit is the whole process's, so one part must not lift it while another is running.
    with serial_blas():
        results = run_parts(
            parts,
            lambda part, own: _solve(x, part.problems(), seed, own),
            lambda part, result: list(_unpack_result(result, part.problems())),
            budget,
        )
    return list(chain.from_iterable(results))


def solve_packed(packed: bytes, budget: Budget) -> bytes:
    """The result of another process's part."""
    archive = Archive.from_bytes(packed)
    manifest, x = archive.manifest, unpack_matrix("x", archive.arrays)
    if manifest["dense"] and not isinstance(x, np.ndarray):
        x = x.toarray()
    states = (archive.part(str(at), entry) for at, entry in enumerate(manifest["problems"]))
    try:
        return _solve(x, list(map(_load_problem, states)), manifest["seed"], budget)
    except ProblemError as error:
        return Archive({"error": {"code": error.code, "detail": error.detail}}, {}).to_bytes()


@dataclass(frozen=True, eq=False)
class _Part:
    x: Matrix
    division: Division
    positions: range
    seed: int
    digest_of_x: Callable[[], str]

    def problems(self) -> list[Subproblem]:
        return [self.division.subproblem(at) for at in self.positions]

    @cached_property
    def size(self) -> int:
        return sum(self.division.sizes[at] for at in self.positions)

    @cached_property
    def key(self) -> str:
        state = _together([_dump_problem(each) for each in self.problems()])
        digest = hashlib.sha256(f"{_FORMAT} {self.seed} {self.digest_of_x()} {state[0]}".encode())
        for array in state[1].values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def pack(self) -> bytes:
        problems = self.problems()
        rows = problems[0].rows
        if len(problems) > 1:
            rows = np.unique(np.concatenate([problem.rows for problem in problems]))
        renumbered = [replace(each, rows=np.searchsorted(rows, each.rows)) for each in problems]
        entries, arrays = _together([_dump_problem(each) for each in renumbered])
        x = self.x[rows]
        # Zeros are left out only if that keeps every bit, which it would not for −0.
        if isinstance(x, np.ndarray) and np.mean(stored := x.view(np.int64) != 0) < _SPARSE_BELOW:
            columns = np.nonzero(stored)[1].astype(np.int32)
            starts = np.append(0, np.count_nonzero(stored, axis=1).cumsum()).astype(np.int32)
            x = csr_array((x[stored], columns, starts), shape=x.shape)
        manifest = {"problems": entries, "seed": self.seed, "dense": isinstance(self.x, np.ndarray)}
        return Archive(manifest, {**arrays, **pack_matrix("x", x)}).to_bytes()


def _bundles(sizes: Sequence[int]) -> Iterator[range]:
    enough, first, n_rows = min(_ROWS_PER_PART, sum(sizes) / _FEWEST_PARTS), 0, 0
    for end, size in enumerate(sizes, 1):
        n_rows += size
        if n_rows >= enough or end == len(sizes):
            yield range(first, end)
            first, n_rows = end, 0


def _digest(x: Matrix) -> str:
    digest = hashlib.sha256()
    for array in pack_matrix("x", x).values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@solver_errors_as_problems()
def _solve(x: Matrix, problems: Sequence[Subproblem], seed: int, budget: Budget) -> bytes:
    states = []
    for done, problem in enumerate(problems):
        own = budget.share(done, done + 1, len(problems))
        solved = problem.solve(x, own.seconds_left(), own.progress, own.threads(), seed)
        states.append(_dump_solved(solved, problem))
    entries, arrays = _together(states)
    return Archive({"solved": entries}, arrays).to_bytes()


def _together(states: Sequence[Archive]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    arrays = (state.arrays_under(str(at)).items() for at, state in enumerate(states))
    return [state.manifest for state in states], dict(chain.from_iterable(arrays))


def _dump_problem(problem: Subproblem) -> Archive:
    learner, start = problem.learner, pack_machines(problem.start)
    manifest = start.manifest | {
        "type": type(learner).__name__,
        "learner": vars(learner) | {"kernel": describe_kernel(learner.kernel).model_dump()},
        "classes": problem.classes,
    }
    arrays = {"rows": problem.rows, "y": problem.y, "weights": problem.weights}
    return Archive(manifest, {**arrays, **start.arrays})


def _load_problem(state: Archive) -> Subproblem:
    manifest, arrays, fields = state.manifest, state.arrays, state.manifest["learner"]
    fields["kernel"] = parse_kernel(fields["kernel"]).build()
    if fields.get("class_weight"):
        fields["class_weight"] = tuple(fields["class_weight"])
    return Subproblem(
        learner=_LEARNERS[manifest["type"]](**fields),
        rows=arrays["rows"],
        y=arrays["y"],
        weights=arrays["weights"],
        classes=tuple(manifest["classes"]),
        start=unpack_machines(state),
    )


def _dump_solved(solved: Solved, problem: Subproblem) -> Archive:
    """Support vectors are numbered within the subproblem, as they are in every process."""
    state = pack_machines(
        [
            replace(machine, support=np.searchsorted(problem.rows, machine.support))
            for machine in solved.machines
        ]
    )
    counts = {"n_rows": solved.n_rows, "n_bounded": solved.n_bounded}
    # JSON has no infinity, which a figure that overflows may be.
    report = asdict(solved.report)
    figures = [report.pop(name) for name in ("objective", "duality_gap", "kkt_violation")]
    arrays = {**state.arrays, **counts, "figures": np.array(figures)}
    return Archive(state.manifest | {"report": report}, arrays)


def _unpack_result(result: bytes, problems: Sequence[Subproblem]) -> Iterator[Solved]:
    archive = Archive.from_bytes(result)
    if error := archive.manifest.get("error"):
        raise ProblemError(Code(error["code"]), error["detail"])
    for at, (entry, problem) in enumerate(zip(archive.manifest["solved"], problems, strict=True)):
        state = archive.part(str(at), entry)
        machines = (
            replace(machine, support=problem.rows[machine.support])
            for machine in unpack_machines(state)
        )
        objective, gap, violation = state.arrays["figures"].tolist()
        report = solver.Report(
            objective=objective, duality_gap=gap, kkt_violation=violation, **entry["report"]
        )
        yield Solved(tuple(machines), state.arrays["n_rows"], state.arrays["n_bounded"], report)
