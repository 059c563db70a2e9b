"""Warnings: things a user should know about a result that is nonetheless valid."""

from enum import StrEnum, auto

from pydantic import BaseModel, ConfigDict


class WarningCode(StrEnum):
    SHORT_ROWS = auto()
    STRAY_CELLS = auto()
    NUMBERS_AS_CATEGORY = auto()
    AMBIGUOUS_DECIMAL = auto()
    AMBIGUOUS_DATE = auto()
    AMBIGUOUS_HEADER = auto()
    AMBIGUOUS_ENCODING = auto()
    DATES_AS_CATEGORY = auto()
    SIMILAR_CATEGORIES = auto()
    SKIPPED_LINES = auto()
    OTHER_SHEETS = auto()
    LONG_INTEGERS = auto()
    LEADING_ZEROS = auto()
    CODES_AS_NUMBERS = auto()
    DATES_AS_NUMBERS = auto()
    UNIT_DROPPED = auto()
    AMBIGUOUS_QUOTES = auto()
    AMBIGUOUS_DELIMITER = auto()
    REPEATED_NAMES = auto()

    MISSING_TARGET = auto()
    SUSPICIOUS_CLASS = auto()
    TASK_GUESSED = auto()
    ID_COLUMN = auto()
    TEXT_COLUMN = auto()
    CLASS_DROPPED = auto()
    IMBALANCED_CLASSES = auto()
    RARE_CLASS = auto()
    GRID_EDGE = auto()
    FAILED_CANDIDATES = auto()
    THRESHOLD_NOT_REACHED = auto()
    THRESHOLD_UNRELIABLE = auto()
    THRESHOLD_DROPPED = auto()
    COLD_START = auto()
    CONSTANT_FEATURES = auto()
    FEWER_COMPONENTS = auto()
    NO_SUPPORT_VECTORS = auto()
    STALLED = auto()
    TIME_LIMIT = auto()
    INDEFINITE_KERNEL = auto()

    NO_BETTER_THAN_BASELINE = auto()
    CLASS_NEVER_PREDICTED = auto()
    CONSTANT_MODEL = auto()
    POSITIVE_IS_MAJORITY = auto()
    METRIC_IGNORES_RARE_CLASS = auto()
    TIME_ORDERED = auto()
    SUSPECTED_LEAK = auto()
    SCORED_ON_TRAINING_ROWS = auto()
    SERVED_VERSION_CHANGED = auto()

    SAMPLED_CONTRIBUTIONS = auto()
    STAND_IN_REFERENCE = auto()

    UNKNOWN_COLUMNS = auto()
    UNKNOWN_CATEGORY = auto()
    UNKNOWN_LABELS = auto()
    OUT_OF_RANGE = auto()
    ALL_MISSING = auto()

    TOO_FEW_ROWS = auto()
    UNWATCHED_FEATURES = auto()
    LIBSVM_RULES = auto()


class Notice(BaseModel):
    """One entry of a `warnings` list."""

    model_config = ConfigDict(frozen=True)

    code: WarningCode
    message: str


def notice(code: WarningCode, message: str) -> Notice:
    return Notice(code=code, message=message)
