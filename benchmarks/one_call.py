"""Whole jobs with `auto` through HTTP, from the upload to the first prediction."""

import io
import json
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks import servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.rivals import Encoded, Judge, grid_score
from benchmarks.splits import SPLITS, Split
from svmd import Client
from svmd.results import Version

_NAMES = list(SPLITS)
_PARTS = {
    "scikit-learn": _NAMES[:6],
    "winner": _NAMES[6:11],
    "small": _NAMES[11:22],
    "covtype": ["covtype"],
    "scores": _NAMES[:-1],
}
_SHARE_OF_THE_GUIDE = 20


@dataclass(frozen=True)
class _Service:
    http: httpx.Client
    client: Client

    def one_call(self, name: str) -> tuple[Version, float]:
        split = SPLITS[name]
        file, rows = split.files[0], split.tables[1].slice(0, 1).records()
        query: dict[str, Any] = split.fields | {"model": name, "auto": True, "wait": 600}
        start = time.perf_counter()
        job = self.http.post("/jobs", params=query, content=file).raise_for_status().json()
        version = Version.model_validate(job["result"] or job["error"])
        self.http.post("/predict", json={"model": name, "rows": rows}).raise_for_status()
        return version, time.perf_counter() - start

    def answers(self, split: Split, version: Version, judge: Judge) -> np.ndarray:
        outputs = ["decision"] if judge.metric == "average_precision" else None
        dataset = self.client.datasets.upload(io.BytesIO(split.files[1]))
        reply = self.client.predict(
            version.model, dataset, version=version.version, outputs=outputs
        )
        column = split.tables[1].find(split.target)
        assert column is not None
        return judge.answers(reply.predictions, np.array(reply.decision))[~column.missing]


def main(argv: list[str]) -> None:
    parser = parser_for("one_call", __doc__, _PARTS)
    parser.add_argument("--only", nargs="+", choices=_NAMES, metavar="TABLE", default=_NAMES)
    parser.add_argument("--cache", type=Path, help="a file that keeps the rivals' scores")
    options = parser.parse_args(argv)
    require_data(parser)
    with _server() as service:
        for part in options.names or _PARTS:
            names = [name for name in _PARTS[part] if name in options.only]
            if part == "scores":
                _scores(service, names, options.cache)
            else:
                _TIMINGS[part](service, names)
            print(flush=True)


@contextmanager
def _server() -> Iterator[_Service]:
    """With the default two workers and a reader process, all warm."""
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.svmd(Path(folder), workers=2) as server,
        Client(str(server.client.base_url)) as client,
    ):
        few = client.datasets.create([{"x": k % 7, "y": k % 2} for k in range(20)])
        for job in [client.jobs.train(few, model="m", target="y", auto=True) for _ in range(6)]:
            client.jobs.wait(job)
        client.datasets.upload(io.BytesIO(b"x,y\n" + b"1,2\n" * 10**6))
        yield _Service(server.client, client)


def _beside_one_fit(service: _Service, names: Sequence[str]) -> None:
    print("| Data | One call, s | One scikit-learn fit, s | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name in names:
        version, ours = service.one_call(name)
        theirs = Encoded(SPLITS[name], version).seconds_of_one_fit()
        ratios.append(ours / theirs)
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.2f}")


def _beside_the_winner(service: _Service, names: Sequence[str]) -> None:
    print("| Data | One call, s | Its upload, s | A job that fits the winner, s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        version, whole = service.one_call(name)
        assert version.spec is not None
        start = time.perf_counter()
        service.client.datasets.upload(io.BytesIO(SPLITS[name].files[0]))
        upload = time.perf_counter() - start
        body = {k: v for k, v in version.spec.items() if k not in ("cv", "threshold")}
        job = service.http.post("/jobs", params={"wait": 600}, json=body).json()
        assert job["status"] == "succeeded", job
        fit = time.perf_counter() - start - upload
        ratio = (whole - upload) / fit
        print(f"| {name} | {whole:.2f} | {upload:.2f} | {fit:.2f} | {ratio:.1f} |", flush=True)


def _small(service: _Service, names: Sequence[str]) -> None:
    """GridSearchCV runs only where the call took a second, and stops at 20 times the call."""
    print("| Data | One call, s | GridSearchCV, s | The same model twice |\n|---|--:|--:|---|")
    for name in names:
        (first, one), (second, other) = (service.one_call(name) for _ in range(2))
        ours, theirs = (one + other) / 2, ""
        if ours >= 1:
            encoded = Encoded(SPLITS[name], first)
            seconds, is_cut = encoded.seconds_of_the_guide(_SHARE_OF_THE_GUIDE * ours)
            theirs = f"{'over ' * is_cut}{seconds:.1f}"
        machines = [
            service.client.models.parameters(name, v.version).machines for v in (first, second)
        ]
        is_same = machines[0] == machines[1] and first.choices == second.choices
        print(f"| {name} | {ours:.2f} | {theirs} | {'yes' if is_same else 'no'} |", flush=True)


def _covtype(service: _Service, names: Sequence[str]) -> None:
    print("| Learner | Seconds | Held-out accuracy |\n|---|--:|--:|")
    for name in names:
        split, (version, ours) = SPLITS[name], service.one_call(name)
        judge = Judge.of(split, version)
        accuracy = judge.score(service.answers(split, version, judge))
        assert version.cv is not None
        reported = version.cv.metrics["accuracy"]
        print(f"| One call | {ours:.1f} | {accuracy:.4f}; it reported {reported:.4f} |", flush=True)
        boosted = Encoded(split, version).boost(judge)
        assert boosted is not None
        print(f"| HistGradientBoosting, the fit alone | {boosted[1]:.1f} | {boosted[0]:.4f} |")


def _scores(service: _Service, names: Sequence[str], cache: Path | None) -> None:
    print("| Data | Metric | Reported | Held out | ± | `guide` | Linear grid | Boosting | Level |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    for name in names:
        split, (version, _) = SPLITS[name], service.one_call(name)
        judge = Judge.of(split, version)
        answers = service.answers(split, version, judge)
        ours, error = judge.score(answers), judge.standard_error(answers)
        if name not in known:
            known[name] = _rival_scores(split, version, judge)
            if cache:
                cache.write_text(json.dumps(known))
        grids = [each for each in known[name][:2] if each is not None]
        if judge.metric == "rmse":
            is_level = ours <= min(grids) + max(0.02 * min(grids), error)
        else:
            is_level = ours >= max(grids) - max(0.01, error)
        assert version.cv is not None
        reported = version.cv.best.mean
        if version.cv.metric != judge.metric:
            reported = version.cv.metrics[judge.metric]
        cells = " | ".join(map(_figure, (reported, ours, error, *known[name])))
        print(f"| {name} | {judge.metric} | {cells} | {'yes' if is_level else 'no'} |", flush=True)


def _rival_scores(split: Split, version: Version, judge: Judge) -> list[float | None]:
    """Thousands of texts are too slow for the Gaussian grid's refit, and too wide to boost."""
    is_text = all(each.encoder == "text" for each in version.features)
    skips_guide = is_text and split.tables[0].n_rows > 5000
    guide = None if skips_guide else grid_score(split, version, judge, "rbf")
    boosted = Encoded(split, version).boost(judge)
    return [guide, grid_score(split, version, judge, "linear"), boosted[0] if boosted else None]


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if value < 10 else f"{value:.1f}" if value < 1000 else f"{value:,.0f}"


_TIMINGS = {
    "scikit-learn": _beside_one_fit,
    "winner": _beside_the_winner,
    "small": _small,
    "covtype": _covtype,
}
