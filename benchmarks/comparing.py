"""How often a comparison's interval holds the true difference; and its time, and that of lists."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks import servers
from benchmarks.arguments import parser_for
from benchmarks.timing import seconds_of
from svmd import Client
from svmd_core.pipeline.target import Target
from svmd_core.selection.metrics.outcome import Forecast, Outcome, ScoredRows
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.paired import paired_difference

_POPULATION = 100_000


def _classifiers(
    share: float, noise: float, separation: float, rng: np.random.Generator
) -> Iterator[ScoredRows]:
    """Two that see one signal, the second through half as much noise."""
    target = Target("classification", "y", (0, 1), positive=1)
    truth = (rng.random(_POPULATION) < share).astype(float)
    signal = separation * (truth - 0.5) + rng.normal(size=_POPULATION)
    signal += np.log(share / (1 - share)) / separation / 2
    for scale in (noise, noise / 2):
        decision = signal + scale * rng.normal(size=_POPULATION)
        chance = expit(separation * decision)
        forecast = Forecast.of(np.c_[1 - chance, chance], np.arange(2), truth)
        yield ScoredRows(target, Outcome(truth, (decision > 0).astype(float), decision, forecast))


def _ten_classes(rng: np.random.Generator) -> Iterator[ScoredRows]:
    """The commonest class has ten times the rows of the rarest."""
    target, shares = Target("classification", "y", tuple(range(10))), np.arange(1, 11) / 55
    truth = rng.choice(10, _POPULATION, p=shares)
    signal = 3 * np.eye(10)[truth] + rng.normal(size=(_POPULATION, 10))
    for scale in (0.8, 0.4):
        predicted = 1.0 * (signal + scale * rng.normal(size=signal.shape)).argmax(axis=1)
        yield ScoredRows(target, Outcome(truth.astype(float), predicted, predicted))


def _regressors(rng: np.random.Generator) -> Iterator[ScoredRows]:
    """Their errors have heavy tails."""
    signal = 2 * rng.normal(size=_POPULATION)
    truth = signal + rng.standard_t(5, _POPULATION)
    for scale in (0.6, 0.4):
        predicted = signal + scale * rng.standard_t(5, _POPULATION)
        yield ScoredRows(Target("regression", "y"), Outcome(truth, predicted, predicted))


@dataclass(frozen=True)
class _Case:
    n_rows: int
    population: Callable[[np.random.Generator], Iterator[ScoredRows]]
    metrics: str


_CASES = {
    "balanced": _Case(100, partial(_classifiers, 0.5, 0.8, 2), "accuracy mcc roc_auc log_loss"),
    "rare": _Case(300, partial(_classifiers, 0.05, 0.8, 2.5), "f1 roc_auc average_precision"),
    "all but perfect": _Case(150, partial(_classifiers, 0.3, 0.1, 4), "accuracy roc_auc"),
    "ten classes": _Case(200, _ten_classes, "balanced_accuracy f1_macro"),
    "amounts": _Case(100, _regressors, "rmse mae r2"),
}


def coverage(case: str, name: str, n_samples: int) -> float:
    """The share of samples whose interval holds the whole population's difference."""
    rng, metric = np.random.default_rng(0), METRICS[name]
    population = list(_CASES[case].population(rng))
    first, second = (metric.of(each.target, each.outcome) for each in population)
    covered = []
    for rows in rng.integers(_POPULATION, size=(n_samples, _CASES[case].n_rows)):
        sample = (replace(each, outcome=each.outcome.take(rows)) for each in population)
        if found := paired_difference(metric, *sample):
            covered.append(found.interval[0] <= second - first <= found.interval[1])
    return statistics.fmean(covered)


def _report_coverage(n_samples: int) -> None:
    print(f"| Rows | Metric | Coverage in {n_samples} samples |\n|---|---|---|")
    for title, case in _CASES.items():
        for name in case.metrics.split():
            share = coverage(title, name, n_samples)
            print(f"| {case.n_rows}, {title} | `{name}` | {share:.1%} |", flush=True)


def _report_intervals() -> None:
    population = list(_CASES["balanced"].population(np.random.default_rng(0)))
    print("| Rows | Metric | Seconds for the interval |\n|---|---|---|")
    for n_rows in (1000, _POPULATION):
        sample = [replace(e, outcome=e.outcome.take(np.arange(n_rows))) for e in population]
        for name in ("accuracy", "roc_auc"):
            seconds = seconds_of(partial(paired_difference, METRICS[name], *sample))
            print(f"| {n_rows:,} | `{name}` | {seconds:.3f} |")


def _report_lists(n_models: int) -> None:
    file = b"svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    file += b"nr_sv 1 1\nSV\n0.5 1:1\n-0.5 1:-1\n"
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder)) as server:
        (path := Path(folder, "tiny.model")).write_bytes(file)
        with Client(f"http://127.0.0.1:{server.port}") as client:
            for number in range(n_models):
                name, tags = f"model-{number}", {"team": f"team-{number % 100}"}
                client.models.import_(name, path)
                client.models.annotate(name, description=f"Region {number} " * 20, tags=tags)
        print(f"| `GET /models` of {n_models:,} | Items | Median ms |\n|---|---|---|")
        for query in ("limit=100", "limit=1000", "q=region+7", "q=absent", "tag=team:team-7"):
            get = partial(server.client.get, f"/models?{query}")
            milliseconds = 1000 * statistics.median(seconds_of(get) for _ in range(11))
            print(f"| `?{query}` | {len(get().json()['items'])} | {milliseconds:.1f} |")


def main(argv: list[str]) -> None:
    parser = parser_for("comparing", __doc__, ("coverage", "interval", "lists"))
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--models", type=int, default=1000)
    arguments = parser.parse_args(argv)
    parts: dict[str, Callable[[], None]] = {
        "coverage": partial(_report_coverage, arguments.samples),
        "interval": _report_intervals,
        "lists": partial(_report_lists, arguments.models),
    }
    for name in arguments.names or parts:
        parts[name]()
        print()
