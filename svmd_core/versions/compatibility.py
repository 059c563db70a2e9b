"""Whether one version can answer the callers of another."""

from svmd_core.errors import listed, quoted
from svmd_core.schemas import Label
from svmd_core.tables.table import LIBSVM_LABEL
from svmd_core.versions.description import VersionContent


def breaking_change(old: VersionContent, new: VersionContent) -> str | None:
    """What callers would trip over, in words that follow "differs in"."""
    if old.task != new.task:
        return f"task ({new.task}, not {old.task})"
    return _change_of_inputs(old, new) or _change_of_answers(old, new)


def _change_of_inputs(old: VersionContent, new: VersionContent) -> str | None:
    old_inputs, new_inputs = (
        [(f.name, f.type, f.width or 0) for f in version.features] for version in (old, new)
    )
    if changed := set(old_inputs) ^ set(new_inputs):
        return f"features, such as {quoted(min(changed)[0])}"
    # Callers may send rows as arrays.
    return "the order of its features" if old_inputs != new_inputs else None


def _change_of_answers(old: VersionContent, new: VersionContent) -> str | None:
    both_named = _knows_its_target(old) and _knows_its_target(new)
    if both_named and old.target != new.target:
        return f"target ({quoted(new.target)}, not {quoted(old.target)})"
    added, lost = _only_in(new.classes, old.classes), _only_in(old.classes, new.classes)
    if added or lost:
        changes = (("adds", added), ("lacks", lost))
        said = (f"{verb} {listed(labels)}" for verb, labels in changes if labels)
        return f"classes (it {' and '.join(said)})"
    # Without a target, a one-class model has no label of its own for an anomaly.
    if old.positive != new.positive and (both_named or old.task != "one_class"):
        return f"`positive` ({quoted(new.positive)}, not {quoted(old.positive)})"
    return None


def _knows_its_target(version: VersionContent) -> bool:
    """A model from LIBSVM or scikit-learn has no name for it, and so is given a default."""
    is_default = version.training is None and version.target == LIBSVM_LABEL
    return version.target is not None and not is_default


def _only_in(labels: list[Label] | None, others: list[Label] | None) -> list[Label]:
    """In Python `True` equals 1, but a caller reads different JSON."""
    known = {(isinstance(label, bool), label) for label in others or ()}
    return [label for label in labels or () if (isinstance(label, bool), label) not in known]
