"""A model as a file to download."""

from dataclasses import dataclass

TEXT, ZIP, BINARY = "text/plain", "application/zip", "application/octet-stream"


@dataclass(frozen=True)
class ExportedFile:
    name: str
    """Made of a model's name, which needs no quoting in a header or a path."""
    media_type: str
    content: bytes
