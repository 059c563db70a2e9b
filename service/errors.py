"""The errors that only a server has, and the HTTP status of every error."""

from enum import StrEnum, auto
from typing import Annotated, TypeAlias

from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import one_of


class ServiceCode(StrEnum):
    """Beside the core's `Code`, the other stable names of errors."""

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
    JOB_NOT_ENDED = auto()
    NO_PREDICTIONS = auto()
    VERSION_ALIASED = auto()
    ALIAS_MOVED = auto()
    VERSION_UNCONVERGED = auto()
    VERSION_INCOMPATIBLE = auto()
    NOT_PROMOTED = auto()
    NO_EARLIER_VERSION = auto()
    QUEUE_FULL = auto()
    SERVER_BUSY = auto()
    REQUEST_TIMEOUT = auto()
    HEADERS_TOO_LARGE = auto()
    IDEMPOTENCY_KEY_REUSED = auto()
    UNKNOWN_DATASET = auto()
    OUT_OF_MEMORY = auto()
    OUT_OF_TIME = auto()
    ATTEMPTS_EXHAUSTED = auto()
    INTERNAL_ERROR = auto()
    DATABASE_UNAVAILABLE = auto()
    DISK_FULL = auto()
    READER_FAILED = auto()


AnyCode: TypeAlias = Annotated[str, one_of([code.value for code in (*ServiceCode, *Code)])]

_STATUS_UNLESS_422: dict[str, int] = {
    ServiceCode.MALFORMED_REQUEST: 400,
    ServiceCode.UNAUTHENTICATED: 401,
    ServiceCode.INSUFFICIENT_SCOPE: 403,
    ServiceCode.FOREIGN_REQUEST: 403,
    ServiceCode.ROUTE_NOT_FOUND: 404,
    ServiceCode.KEY_NOT_FOUND: 404,
    ServiceCode.DATASET_NOT_FOUND: 404,
    ServiceCode.JOB_NOT_FOUND: 404,
    ServiceCode.MODEL_NOT_FOUND: 404,
    ServiceCode.VERSION_NOT_FOUND: 404,
    ServiceCode.ALIAS_NOT_FOUND: 404,
    ServiceCode.METHOD_NOT_ALLOWED: 405,
    ServiceCode.REQUEST_TIMEOUT: 408,
    ServiceCode.DATASET_IN_USE: 409,
    ServiceCode.JOB_ENDED: 409,
    ServiceCode.JOB_NOT_ENDED: 409,
    ServiceCode.NO_PREDICTIONS: 409,
    ServiceCode.VERSION_ALIASED: 409,
    ServiceCode.ALIAS_MOVED: 409,
    ServiceCode.VERSION_UNCONVERGED: 409,
    ServiceCode.VERSION_INCOMPATIBLE: 409,
    ServiceCode.NOT_PROMOTED: 409,
    ServiceCode.NO_EARLIER_VERSION: 409,
    Code.NO_DRIFT_REFERENCE: 409,
    Code.UNSUPPORTED_STORAGE_FORMAT: 409,
    Code.BODY_TOO_LARGE: 413,
    Code.UNSUPPORTED_FORMAT: 415,
    ServiceCode.QUEUE_FULL: 429,
    ServiceCode.SERVER_BUSY: 429,
    ServiceCode.HEADERS_TOO_LARGE: 431,
    ServiceCode.INTERNAL_ERROR: 500,
    ServiceCode.DATABASE_UNAVAILABLE: 503,
    ServiceCode.DISK_FULL: 503,
    ServiceCode.READER_FAILED: 503,
}


def status_of(error: ProblemError) -> int:
    return _STATUS_UNLESS_422.get(error.code, 422)


class StartupError(Exception):
    """The server or a worker cannot start. The message is fit to print as it is."""
