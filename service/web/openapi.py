"""Files as the OpenAPI document shows them, for routes that read or write their own bodies."""

from typing import Any

FILE = {"type": "string", "format": "binary"}
RAW_CONTENT = {"application/octet-stream": {"schema": FILE}}


def file_content(**fields: dict[str, str]) -> dict[str, Any]:
    """A form with these fields, of which `file` is required; or that file as the raw body."""
    form = {"type": "object", "properties": fields, "required": ["file"]}
    return {"multipart/form-data": {"schema": form}, **RAW_CONTENT}


FILE_BODY = file_content(file=FILE)
