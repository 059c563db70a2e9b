"""Why a row got its answer: the contributions of one machine, and the terms marked in its texts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, groupby
from typing import Any

import numpy as np

from service.console.formats import cell
from solver.arrays import Floats
from svmd_core.pipeline.prediction import Answers
from svmd_core.pipeline.rows import Record
from svmd_core.schemas import Value

_MOST_FEATURES = 12


@dataclass(frozen=True)
class Contribution:
    name: str
    value: Value | None
    reference: Value | None
    amount: float


@dataclass(frozen=True)
class Explanation:
    towards: str
    """What a positive amount speaks for."""
    away: str
    typical: float
    """What the reference row gets: a regression's value, or else its lead over the cut."""
    contributions: list[Contribution]
    """The largest, by falling size."""
    n_others: int
    of_others: float
    texts: dict[str, list[tuple[str, int]]]
    """Each text in stretches, with the sign of the terms that cover each."""


def explain(answers: Answers, row: Record) -> Explanation:
    pipeline, found = answers.pipeline, answers.outputs["contributions"]
    machine, factor, towards, away = _machine(answers)
    amounts = factor * found.values[0, machine]
    order = np.argsort(-np.abs(amounts), kind="stable")[: np.count_nonzero(amounts)]
    names, reference = pipeline.schema.names, found.fields["reference"]
    absent = 0 if pipeline.schema.sparse else None
    terms = found.fields["terms"][0][machine] if "terms" in found.fields else []
    decision = found.fields["explanation"]["reference_decision"][machine]
    return Explanation(
        towards,
        away,
        pipeline.target.center + factor * (decision - (pipeline.threshold or 0)),
        [
            Contribution(name, row.get(name, absent), reference.get(name, absent), amounts[at])
            for at in order[:_MOST_FEATURES].tolist()
            for name in [names[at]]
        ],
        len(order[_MOST_FEATURES:]),
        float(amounts[order[_MOST_FEATURES:]].sum()),
        {
            name: _marked(cell(row.get(name)), [t for t in terms if t["feature"] == name], factor)
            for name in dict.fromkeys(term["feature"] for term in terms)
        },
    )


def _machine(answers: Answers) -> tuple[int, float, str, str]:
    """The machine to show, a factor that turns it towards the answer, and what its sides mean."""
    target, [prediction] = answers.pipeline.target, answers.predictions
    if target.task == "regression":
        return 0, target.spread, "a higher value", "a lower value"
    if target.task == "one_class":
        return (0, 1, "inlier", "outlier") if prediction == 1 else (0, -1, "outlier", "inlier")
    own, decision = target.classes.index(prediction), answers.outputs["decision"].values[0]
    if len(decision) > 1 and answers.pipeline.model.expansion.scheme != "ovo":
        return own, 1, cell(prediction), "the other classes"
    _, machine, sign, rival = min(_contests(own, len(target.classes), decision))
    return machine, sign, cell(prediction), cell(target.classes[rival])


def _contests(own: int, n_classes: int, decision: Floats) -> Iterator[tuple[float, int, int, int]]:
    """For each pair with the class `own`: its lead, the machine, its side and the other class."""
    for machine, (earlier, later) in enumerate(combinations(range(n_classes), 2)):
        if own in (earlier, later):
            sign, rival = (1, earlier) if own == later else (-1, later)
            yield sign * decision[machine], machine, sign, rival


def _marked(text: str, terms: list[dict[str, Any]], factor: float) -> list[tuple[str, int]]:
    weights = np.zeros(len(text))
    for term in terms:
        for match in re.finditer(_pattern(term["term"], term["part"]), text, re.IGNORECASE):
            weights[match.start() : match.end()] += factor * term["contribution"]
    signs = np.sign(weights).astype(int).tolist()
    stretches = groupby(zip(text, signs, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in pairs), sign) for sign, pairs in stretches]


def _pattern(term: str, part: str) -> str:
    if part == "chars":  # A space stands for the end of a word.
        before, after = r"(?<!\S)" * term.startswith(" "), r"(?!\S)" * term.endswith(" ")
        return before + (re.escape(term.strip()) or "(?!)") + after
    # Words of one letter are no terms. Scripts without spaces have no ends of words to match.
    words = r"(?:\W+\w)*?\W+".join(map(re.escape, term.split()))
    return rf"(?<!\w){words}(?!\w)" if term[0] < "\u0e00" else words
