"""Values as people read them: the templates' filters."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape
from pydantic import BaseModel

from svmd_core.schemas import Value

NOTHING = "–"
_SHARES = ("accuracy", "balanced_accuracy")


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return NOTHING
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{4 if abs(value) >= 100 else digits}g}"


def percent(share: float | None) -> str:
    """Never rounded to 100% or 0%, which would claim too much."""
    if share is None:
        return NOTHING
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def score(value: float | None, metric: str) -> str:
    return percent(value) if metric in _SHARES else number(value, 3)


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def cell(value: Value | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {setting(each)}" for name, each in value.items())
    return number(value) if isinstance(value, float) else cell(value) or NOTHING


def settings(learner: BaseModel) -> list[tuple[str, Any]]:
    """A learner's and its kernel's fields, but for their types and those that are unset."""
    fields = learner.model_dump(exclude_none=True)
    leading = {name: fields[name] for name in ("C", "nu", "epsilon") if name in fields}
    fields = leading | fields.pop("kernel", {}) | fields
    return [(name, value) for name, value in fields.items() if name not in ("type", "task")]


def short(value: Value, most: int) -> str:
    text = cell(value)
    return text if len(text) <= most else f"{text[: most - 1]}…"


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


def prose(message: str) -> Markup:
    """One of the service's messages, with what it puts in backticks set as code."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape(message)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if at % 2 else part for at, part in enumerate(parts))


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        number,
        percent,
        score,
        count,
        cell,
        setting,
        settings,
        short,
        duration,
        time_left,
        ago,
        prose,
    )
}
