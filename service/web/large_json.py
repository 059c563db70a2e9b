"""Checking a large JSON body without rows in a reader process, before the event loop parses it."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from service.settings import Settings
from service.storage.database import Database
from service.web.bodies import LargeBody
from svmd_core.json_text import parse_json
from svmd_core.learners.remedies import remedy_for_unknown
from svmd_core.validation import invalid_request


def require_valid(database: Database, settings: Settings, body: LargeBody, shape: Any) -> None:
    try:
        TypeAdapter(shape).validate_python(parse_json(body.read(), settings.max_json_depth))
    except ValidationError as error:
        errors = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise invalid_request(errors, remedy_for_unknown) from error
