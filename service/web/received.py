"""A caller's file on disk. Reader processes use this module, which imports no web framework."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReceivedFile:
    path: Path
    name: str | None
    """What the sender called it."""
