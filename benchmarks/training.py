"""Training and prediction beside scikit-learn and scikit-learn-intelex."""

from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy.sparse import csr_array

from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import Measurement, measure
from benchmarks.tasks import GROWTH, MAIN, TASKS
from solver import warm_up

Results = dict[str, dict[str, Measurement]]

_OURS = ("svmd", "svmd.sklearn")
_PEERS = ("scikit-learn", "intelex")


def main(argv: list[str]) -> None:
    parser = parser_for("training", __doc__, TASKS)
    parser.add_argument("--chart", type=Path, help="write a chart of the main tasks to this file")
    arguments = parser.parse_args(argv)
    require_data(parser)
    names, chart = arguments.names, arguments.chart
    warm_up()  # Compiling would count towards the first task's memory.
    print("| Task | Solver | Train, s | Predict, ms | Peak, MB | Objective | Score |")
    print("|---|---|--:|--:|--:|--:|--:|")
    results = {name: _run_task(name) for name in names or TASKS}
    print()
    _summarise(results)
    if chart:
        _draw({name: results[name] for name in MAIN if name in results}, chart)


def _run_task(name: str) -> dict[str, Measurement]:
    task = TASKS[name]
    x, y = task.load()
    dense = x if isinstance(x, np.ndarray) else x.toarray()
    # A peer gets whichever input suits it better, for training and for prediction separately.
    forms = [dense, csr_array(dense)] if np.count_nonzero(dense) < dense.size / 2 else [dense]
    solvers = list(_OURS)
    if name not in GROWTH:
        solvers += _PEERS
    results = {}
    for solver in solvers:
        runs = [
            measure(solver, task.setting, form, y) for form in ([x] if solver in _OURS else forms)
        ]
        best = results[solver] = replace(
            min(runs, key=lambda each: each.train_seconds),
            predict_seconds=min(each.predict_seconds for each in runs),
        )
        objective = "" if best.objective is None else f"{best.objective:.8g}"
        print(
            f"| {name} | {solver}{'' if best.converged else ' (unconverged)'} "
            f"| {best.train_seconds:.2f} | {best.predict_seconds * 1e3:.1f} | {best.peak_mb:.0f} "
            f"| {objective} | {best.score:.4f} |",
            flush=True,
        )
    return results


def _speed_up(task: dict[str, Measurement], peers: tuple[str, ...], figure: str) -> float:
    return float(min(getattr(task[peer], figure) for peer in peers) / getattr(task["svmd"], figure))


def _summarise(results: Results) -> None:
    main = [results[name] for name in MAIN if name in results]
    for figure in ("train_seconds", "predict_seconds") if main else ():
        for peers in (_PEERS[:1], _PEERS[1:], _PEERS):
            ratios = [_speed_up(task, peers, figure) for task in main]
            print(
                f"{figure.removesuffix('_seconds')} against {' or '.join(peers)}, {len(main)} "
                f"main tasks: geometric mean {geometric_mean(ratios):.1f}×, "
                f"worst {min(ratios):.1f}×"
            )
    overheads = [_speed_up(task, _OURS[1:], "train_seconds") for task in results.values()]
    print(
        f"train through svmd.sklearn, {len(overheads)} tasks: geometric mean "
        f"{geometric_mean(overheads):.2f}× the time of solver.fit, worst {max(overheads):.2f}×"
    )
    for name in (name for name in results if name not in GROWTH):
        task = results[name]
        ratios_by_peer = (
            f"{_speed_up(task, (peer,), 'train_seconds'):.1f}× {peer}"
            for peer in task
            if peer not in _OURS
        )
        print(f"train {name}: {', '.join(ratios_by_peer)}")
    if {"magic04", "magic04-probability"} <= results.keys():
        plain, calibrated = (results[name]["svmd"] for name in ("magic04", "magic04-probability"))
        print(f"probability: {calibrated.train_seconds / plain.train_seconds:.1f}× the plain fit")


def _draw(results: Results, path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    colours = {"svmd": "#0072b2", "intelex": "#e69f00", "scikit-learn": "#999999"}
    titles = {"train_seconds": "Training", "predict_seconds": "Predicting 5,000 rows"}
    for panel, (field, title) in zip(panels, titles.items(), strict=True):
        for offset, (solver, colour) in enumerate(colours.items()):
            seconds = [getattr(task[solver], field) for task in results.values()]
            places = np.arange(len(results)) + 0.27 * (offset - 1)
            bars = panel.barh(places, seconds, 0.25, color=colour, label=solver)
            panel.bar_label(bars, fmt="%.2g", padding=2, fontsize=8)
        panel.set(title=title, xlabel="seconds, logarithmic", xscale="log", xmargin=0.1)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(results)), list(results))
    panels[0].invert_yaxis()
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "svmd"}):
        figure.savefig(path, metadata={"Date": None})
