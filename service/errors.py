"""The service's errors. Each message is one sentence: the cause, the place and the remedy."""

from collections.abc import Sequence
from enum import StrEnum, auto


class Code(StrEnum):
    """The stable name of an error, in a problem reply or in a failed job."""

    MALFORMED_REQUEST = auto()
    UNAUTHENTICATED = auto()
    INSUFFICIENT_SCOPE = auto()
    FOREIGN_REQUEST = auto()
    ROUTE_NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    DATASET_NOT_FOUND = auto()
    JOB_NOT_FOUND = auto()
    MODEL_NOT_FOUND = auto()
    VERSION_NOT_FOUND = auto()
    ALIAS_NOT_FOUND = auto()
    KEY_NOT_FOUND = auto()

    DATASET_IN_USE = auto()
    JOB_ENDED = auto()
    VERSION_ALIASED = auto()
    ALIAS_MOVED = auto()
    VERSION_UNCONVERGED = auto()
    VERSION_INCOMPATIBLE = auto()
    UNSUPPORTED_STORAGE_FORMAT = auto()

    BODY_TOO_LARGE = auto()
    UNSUPPORTED_FORMAT = auto()
    QUEUE_FULL = auto()

    INVALID_JSON = auto()
    INVALID_REQUEST = auto()
    IDEMPOTENCY_KEY_REUSED = auto()
    LIMIT_EXCEEDED = auto()
    INVALID_FILE = auto()
    INVALID_ROW = auto()
    INVALID_VALUE = auto()
    AMBIGUOUS_VALUE = auto()
    NO_ROWS = auto()
    NO_FEATURES = auto()
    UNKNOWN_DATASET = auto()
    UNKNOWN_COLUMN = auto()
    UNKNOWN_CLASS = auto()
    MISSING_FEATURE = auto()
    INVALID_TARGET = auto()
    INVALID_WEIGHT = auto()
    SINGLE_CLASS = auto()
    NOT_EXPORTABLE = auto()

    INVALID_PROBLEM = auto()
    NOT_SEPARABLE = auto()
    INFEASIBLE_NU = auto()
    KERNEL_OVERFLOW = auto()
    OUT_OF_MEMORY = auto()
    OUT_OF_TIME = auto()
    ATTEMPTS_EXHAUSTED = auto()

    INTERNAL_ERROR = auto()
    DATABASE_UNAVAILABLE = auto()
    DISK_FULL = auto()
    READER_FAILED = auto()


_STATUS_UNLESS_422 = {
    Code.MALFORMED_REQUEST: 400,
    Code.UNAUTHENTICATED: 401,
    Code.INSUFFICIENT_SCOPE: 403,
    Code.FOREIGN_REQUEST: 403,
    Code.ROUTE_NOT_FOUND: 404,
    Code.KEY_NOT_FOUND: 404,
    Code.DATASET_NOT_FOUND: 404,
    Code.JOB_NOT_FOUND: 404,
    Code.MODEL_NOT_FOUND: 404,
    Code.VERSION_NOT_FOUND: 404,
    Code.ALIAS_NOT_FOUND: 404,
    Code.METHOD_NOT_ALLOWED: 405,
    Code.DATASET_IN_USE: 409,
    Code.JOB_ENDED: 409,
    Code.VERSION_ALIASED: 409,
    Code.ALIAS_MOVED: 409,
    Code.VERSION_UNCONVERGED: 409,
    Code.VERSION_INCOMPATIBLE: 409,
    Code.UNSUPPORTED_STORAGE_FORMAT: 409,
    Code.BODY_TOO_LARGE: 413,
    Code.UNSUPPORTED_FORMAT: 415,
    Code.QUEUE_FULL: 429,
    Code.INTERNAL_ERROR: 500,
    Code.DATABASE_UNAVAILABLE: 503,
    Code.DISK_FULL: 503,
    Code.READER_FAILED: 503,
}


class ServiceError(Exception):
    """A request or a job cannot be carried out."""

    def __init__(self, code: Code, detail: str) -> None:
        # Passing both on lets the error cross from a child process.
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail

    @property
    def status(self) -> int:
        return _STATUS_UNLESS_422.get(self.code, 422)


class StartupError(Exception):
    """The server or a worker cannot start. The message is fit to print as it is."""


def body_too_large(limit: int, *, adjustable: bool = True) -> ServiceError:
    remedy = "send less, or raise SVMD_MAX_BODY_BYTES" if adjustable else "send less"
    return ServiceError(
        Code.BODY_TOO_LARGE,
        f"The body, uncompressed, exceeds the limit of {limit} bytes; {remedy}.",
    )


def quoted(value: object) -> str:
    """A user's value as it appears in a message, cut to a readable length."""
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"


def listed(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most} more"
