"""The service's messages, with the console's labels in place of the API's fields and routes."""

import re
from collections.abc import Callable
from typing import Protocol

from markupsafe import Markup

from service.console.wording import ANSWERS, LABELS, METRICS, READ_CHOICES, TYPES, UNLABELLED

_PHRASES = {
    "`exclude` it": "tick “Leave out” for it",
    "list it in `features` to use it": "to use it, choose its “Use as” under “More options”",
    "name one in `features`": "choose a column's “Use as” under “More options”",
    'the encoder "text" in `preprocess.encode`': "“Use as: Text” under “More options”",
    "name it in `types`": "pick its type",
    "set `learner.type` to one_class": f"set “{LABELS['target']}” to “{UNLABELLED}”",
    '`class_weight`: "balanced"': f"“{LABELS['learner.class_weight']}”",
    'set `learner.cells` to "auto"': f"set “{LABELS['learner.cells']}”",
    'search with `cv.grid` "auto"': "train from the console, which searches for settings",
    "`learner.probability` true": f"“{LABELS['learner.probability']}”",
    "or pass `force`: true": "or move it anyway",
    "pass date_order=dmy, mdy or ymd": f"set “{LABELS['date_order']}”",
    **{
        f"{verb}{option}={value}": f"{'set ' if verb else ''}“{LABELS[option]}” to “{words}”"
        for option, choices in READ_CHOICES.items()
        for value, words in choices.items()
        for verb in ("pass ", "")
    },
    "The call needs": "A type was picked for",
    "use format=svmd": "export it for another svmd server",
    "; pass `keep` to match answers to rows": "",
    ", with `extends`": "",
    ", with null for a missing value": ", with empty cells for missing values",
    "or null for a missing value": "or leave it empty",
    "or null for a missing vector": "or leave it empty",
    "or null for the whole vector": "or leave the whole vector empty",
    "write a plain number, or send it in a file with `decimal`": (
        f"write a plain number, or for a file set “{LABELS['decimal']}”"
    ),
    "or send it in a file with date_order=dmy, mdy or ymd": (
        f"or for a file set “{LABELS['date_order']}”"
    ),
    "scale the features, tune it, or add": "add rows, or",
    "tune it, weight a rare class, or add": "add rows, or",
    "or ask /predict for `contributions`": "or see “Why” under “Try it”",
    "use c_svc or nu_svc with `learner.probability` true": (
        f"tick “{LABELS['learner.probability']}”"
    ),
    "needs two classes or one_class": "needs two classes",
    "epsilon_svr needs a numeric target": f"“{ANSWERS['epsilon_svr']}” needs a column of numbers,",
    "use a classifier, or": f"set “{LABELS['learner.type']}” to “{ANSWERS['c_svc']}”, or",
    "`target` is required; name": "No column was chosen; choose",
    "; `evaluate` scores the version on any dataset": "",
    "`permutations` refine": "permutations, through the API, refine",
    **{
        f"`learner.type` to {name}": f"“{LABELS['learner.type']}” to “{words}”"
        for name, words in ANSWERS.items()
    },
}
_ALSO_WORDS = {"accuracy", "precision", "recall"}
_PARTS = re.compile(
    "|".join(
        (
            # Users' own values come first, so that nothing inside them is taken for a field.
            r"""(?<!\w)(?P<value>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""",
            rf"(?:pass |upload (?:text cells )?with )?types=.*?:(?P<type>{'|'.join(TYPES)})\b",
            rf"(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})",
            rf"\b(?P<metric>{'|'.join(METRICS.keys() - _ALSO_WORDS)})\b",
            r"(?P<route>; GET /.*(?=\.$))",
            r"(?P<verb>pass )?`(?P<field>[^`]+)`",
            r"(?:^Row|(?<=in )row|(?<=against )row|(?<=\()row) (?P<row>\d{1,12})",
        )
    )
)


class Placed(Protocol):
    """An error of a request or of a job."""

    row: int | None
    line: int | None


def prose(message: str, name_row: Callable[[int], str] | None = None) -> Markup:
    """`name_row` says what to call a row that the message counts from 0, such as "line 5"."""
    pieces, start = [], 0
    for match in _PARTS.finditer(message):
        pieces += [message[start : match.start()], _reworded(match, name_row)]
        start = match.end()
    return Markup().join([*pieces, message[start:]])


def row_namer(error: Placed) -> Callable[[int], str] | None:
    """For an error about a row whose dataset is not at hand."""
    if error.row is None:
        return None
    return lambda row: (
        f"line {error.line}" if error.line and row == error.row else f"data row {row + 1}"
    )


def _in_a_sentence(title: str) -> str:
    """A title with initials is just those. Only names and initials keep their capitals."""
    if initials := re.search(r"\((.*)\)", title):
        return initials[1]
    return title if re.match("Matthews|Brier|.[^a-z]", title) else title[0].lower() + title[1:]


def _reworded(match: re.Match[str], name_row: Callable[[int], str] | None) -> str:
    if match["type"]:
        return f"read it again with the type “{TYPES[match['type']]}”"
    if match["phrase"]:
        return _PHRASES[match["phrase"]]
    if match["metric"]:
        return _in_a_sentence(METRICS[match["metric"]])
    if match["route"]:
        return ""
    if (field := match["field"]) in LABELS:
        return f"{'set ' if match['verb'] else ''}“{LABELS[field]}”"
    if field:
        return Markup("{}<code>{}</code>").format(match["verb"] or "", field)
    if match["row"] and name_row:
        name = name_row(int(match["row"]))
        return name.capitalize() if match.start() == 0 else name
    return match[0]
