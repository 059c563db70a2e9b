"""Values as people read them: the templates' filters."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from markupsafe import Markup
from pydantic import BaseModel

from service.console.messages import prose, row_namer
from service.console.wording import KERNELS, LEARNERS, METRICS
from svmd_core.schemas import Value
from svmd_core.tables.table import as_number

NOTHING = "–"
_MOST_NAMES = 8
_SHARES = ("accuracy", "balanced_accuracy")


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return NOTHING
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return _significant(value, 4 if abs(value) >= 100 else digits)


def amount(value: float, spread: float) -> str:
    """With the digits that tell it from other values, which vary by about `spread`."""
    decades = math.log10(abs(value)) - math.log10(abs(spread)) if value and spread else 0
    if decades < 1 and abs(value) >= 1000:
        return number(value)
    return _significant(value, min(4 + max(0, int(decades)), 15))


def _significant(value: float, digits: int) -> str:
    if not 1e-7 <= abs(value) < 1e9 and not (1e9 <= abs(value) < 10.0**digits):
        return f"{value + 0.0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float | None) -> str:
    """Never rounded to 100% or 0%, which would claim too much."""
    if share is None:
        return NOTHING
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0:
        return f"-{percent(-share)}".replace("-<", ">-")
    return "<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def score(value: float | None, metric: str) -> str:
    return percent(value) if metric in _SHARES else number(value, 3)


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def cell(value: Value | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def roughly(value: Value) -> Value:
    """Without the last digits that a computed number, such as a median, may have."""
    return as_number(float(f"{value:.7g}")) if isinstance(value, float) else value


def number_columns(rows: Iterable[Mapping[str, Value | None]]) -> set[str]:
    """Those that are set flush right."""
    return {name for row in rows for name, value in row.items() if type(value) in (int, float)}


def setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {setting(each)}" for name, each in value.items())
    return number(value) if isinstance(value, float) else cell(value) or NOTHING


def chosen(value: Any) -> str:
    """The value of a choice of `auto`."""
    if isinstance(value, list):
        return ", ".join(map(chosen, value)) or "None"
    if isinstance(value, dict) and "type" in value:
        rest = {name: each for name, each in value.items() if name != "type"}
        return chosen(value["type"]) + (f" ({setting(rest)})" if rest else "")
    if isinstance(value, str):
        return {**KERNELS, **LEARNERS, **METRICS}.get(value, value)
    return "None" if value is None else setting(value)


def settings(learner: BaseModel) -> list[tuple[str, Any]]:
    """A learner's and its kernel's fields, but for their types and those that are unset."""
    fields = learner.model_dump(exclude_none=True)
    leading = {name: fields[name] for name in ("C", "nu", "epsilon") if name in fields}
    fields = leading | fields.pop("kernel", {}) | fields
    return [(name, value) for name, value in fields.items() if name not in ("type", "task")]


def short(value: Value, most: int) -> str:
    text = cell(value)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def tell_apart(names: Iterable[Value], most: int) -> list[str]:
    """Names cut to about `most` characters, each around the place where it differs from others."""
    texts = list(map(cell, names))
    briefs = [text if len(text) <= most else _ends(text, most) for text in texts]
    alike = defaultdict(list)
    for at, brief in enumerate(briefs):
        alike[brief].append(at)
    for group in alike.values():
        if len({texts[at] for at in group}) > 1:
            letters = zip(*(texts[at] for at in group), strict=False)
            same = sum(1 for _ in takewhile(lambda each: len(set(each)) == 1, letters))
            start = max(most // 3, same - most // 6)
            rests = tell_apart((texts[at][start:] for at in group), max(most, 12) * 2 // 3)
            for at, rest in zip(group, rests, strict=True):
                briefs[at] = f"{texts[at][: most // 3]}…{rest}"
    return briefs


def brief(name: Value, most: int) -> str:
    """A name cut in its middle, since names that are alike often differ at the end."""
    return tell_apart([name], most)[0]


def several(names: Sequence[str]) -> str:
    more = f" and {number(len(names) - _MOST_NAMES)} more" if names[_MOST_NAMES:] else ""
    return ", ".join(tell_apart(names[:_MOST_NAMES], 40)) + more


def _ends(text: str, most: int) -> str:
    return f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{math.ceil(seconds * 1000)} ms"
    if seconds < 90:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def time_left(seconds: float | None) -> str:
    return "" if seconds is None else f"About {duration(max(1, round(seconds)))} left"


def ago(moment: datetime) -> Markup:
    """Relative, since the server does not know the reader's time zone."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    words = "just now" if seconds < 60 else f"{moment.day} {moment:%b %Y}"
    for unit, length, most in (("minute", 60, 60), ("hour", 3600, 24), ("day", 86_400, 7)):
        if 1 <= seconds / length < most:
            words = f"{count(int(seconds / length), unit)} ago"
    markup = Markup('<time datetime="{}" title="{}">{}</time>')
    return markup.format(moment.isoformat(), f"{moment:%Y-%m-%d %H:%M:%S} UTC", words)


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        number,
        amount,
        percent,
        score,
        count,
        cell,
        roughly,
        number_columns,
        setting,
        chosen,
        settings,
        short,
        brief,
        tell_apart,
        several,
        row_namer,
        duration,
        time_left,
        ago,
        prose,
    )
}
