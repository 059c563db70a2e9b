"""Parsing JSON that users send: strictly, and only to a limited depth."""

import re
from typing import Any

import numpy as np
import orjson

from svmd_core.errors import Code, ProblemError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_STRING = re.compile(rb'"[^"]*"?')
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]++|\\.)*+"?)|NaN')


def parse_json(text: bytes, max_depth: int) -> Any:
    """Strict JSON: NaN and Infinity are refused."""
    if text.count(b"[") + text.count(b"{") > max_depth and _depth(text) > max_depth:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The JSON is nested deeper than the limit of {max_depth} levels; "
            "send rows of single values, or raise SVMD_MAX_JSON_DEPTH.",
        )
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ProblemError(
            Code.INVALID_JSON,
            f"The body is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({error.msg}); correct it, and note that every number must be finite.",
            line=error.lineno,
        ) from error


def nan_as_null(text: bytes) -> bytes:
    """For files, in which Python's json module writes a missing number as NaN."""
    return _STRING_OR_NAN.sub(lambda match: match[1] or b"null", text) if b"NaN" in text else text


def _depth(text: bytes) -> int:
    """How deep the brackets outside strings go, found without building a single value."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    steps = np.frombuffer(_STRING.sub(b"", marks).translate(_STEPS), dtype=np.int8)
    return int(steps.cumsum(dtype=np.int32).max(initial=0))
