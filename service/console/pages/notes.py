"""Editing the description and tags of a model or a version."""

import re
from collections.abc import Mapping

from fastapi import Response

from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.rendering import redirect
from service.console.routing import REFUSALS, Fields, new_router, refusal
from service.models import store
from service.schemas import AnnotationPatch
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.versions.annotations import TAG_KEY

router = new_router()

_NOTES = f"{VERSION}/notes"


@router.get(_NOTES)
def notes_page(subject: Subject) -> Response:
    return _page(subject, {})


@router.post(_NOTES)
def save_notes(subject: Subject, fields: Fields) -> Response:
    name, number = subject.path
    try:
        # Only the tags that the form showed can be removed, not one that was added meanwhile.
        tags = dict.fromkeys(fields.get("shown", "").split()) | _tags(fields.get("tags", ""))
        description = fields.get("description", "").replace("\r\n", "\n")
        patch = AnnotationPatch.model_validate({"description": description, "tags": tags})
        with subject.database.write() as connection:
            if fields.get("of") == "model":
                store.annotate_model(connection, name, patch)
            else:
                store.annotate_version(connection, name, number, patch)
    except REFUSALS as error:
        return _page(subject, fields, refusal(subject.request, error))
    return redirect(subject.url)


def _tags(text: str) -> dict[str, str]:
    tags = {}
    for line in filter(str.strip, text.splitlines()):
        key, _, value = map(str.strip, line.partition(":"))
        if not re.fullmatch(TAG_KEY, key):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`tags` has the line {quoted(line)}; write one such as team: risk, with only "
                "letters from A to Z, digits and . _ / - before the colon.",
            )
        tags[key] = value
    return tags


def _page(
    subject: ShownVersion, given: Mapping[str, str], error: ProblemError | None = None
) -> Response:
    return subject.render("notes", error, given=given)
