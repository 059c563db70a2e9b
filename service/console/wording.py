"""The API's terms in plain words."""

from service.errors import ServiceCode
from svmd_core.notices import WarningCode


class _Titles(dict[str, str]):
    """A unit that has no title here is shown by its name."""

    def __missing__(self, name: str) -> str:
        return name.replace("_", " ")


METRICS = _Titles(
    {
        "accuracy": "Accuracy",
        "balanced_accuracy": "Balanced accuracy",
        "f1": "F1",
        "f1_macro": "Macro F1",
        "precision": "Precision",
        "recall": "Recall",
        "roc_auc": "ROC AUC",
        "average_precision": "Average precision",
        "rmse": "Typical error (RMSE)",
        "mae": "Average error (MAE)",
        "r2": "Variation explained (R²)",
        "outlier_share": "Share of outliers",
    }
)
STANDINGS = {
    "far": "Far better than guessing",
    "clear": "Clearly better than guessing",
    "slight": "A little better than guessing",
    "unsure": "Not reliably better than guessing",
    "none": "No better than guessing",
}
LEARNERS = _Titles(
    {
        "c_svc": "C-SVC",
        "nu_svc": "ν-SVC",
        "hard_margin": "Hard-margin SVM",
        "epsilon_svr": "ε-SVR",
        "nu_svr": "ν-SVR",
        "one_class": "One-class SVM",
        "rbf_network": "RBF network",
    }
)
KERNELS = _Titles(
    {
        "linear": "linear",
        "poly": "polynomial",
        "rbf": "Gaussian",
        "sigmoid": "sigmoid",
        "precomputed": "precomputed",
    }
)
TYPES = {
    "number": "Number",
    "category": "Category",
    "boolean": "Yes or no",
    "datetime": "Date",
    "vector": "Vector",
}
FORMATS = _Titles(
    {
        "csv": "Delimited text",
        "xlsx": "Excel workbook",
        "xls": "Excel 97–2003 workbook",
        "ods": "OpenDocument spreadsheet",
        "parquet": "Parquet",
        "json": "JSON",
        "jsonl": "JSON Lines",
        "libsvm": "LIBSVM",
        "arff": "ARFF",
        "npy": "NumPy array",
    }
)
MARKS = {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space", "|": "Bar", ".": "Point"}
QUOTES = {'"': "Double quotes", "'": "Single quotes", "none": "Nothing; quotes are text"}
ESCAPES = {"\\": "A backslash", "none": "Doubling it"}
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

WARNINGS: dict[str, str] = {
    "short_rows": "Some lines had too few cells",
    "stray_cells": "Some cells did not fit their column",
    "numbers_as_category": "A column of numbers was read as text",
    "dates_as_category": "A column of dates was read as text",
    "ambiguous_decimal": "Check the decimal mark",
    "ambiguous_date": "Check the order of day and month",
    "ambiguous_header": "Check the column names",
    "ambiguous_encoding": "Check the accented letters",
    "ambiguous_quotes": "Check the quotes",
    "ambiguous_delimiter": "Check what separates the cells",
    "repeated_names": "Some columns had the same name",
    "unit_dropped": "A unit was taken off the numbers",
    "codes_as_numbers": "Some numbers may be codes",
    "dates_as_numbers": "Some numbers may be dates",
    "leading_zeros": "Some numbers may be codes",
    "similar_categories": "Some categories look like the same one",
    "skipped_lines": "Some lines were not part of the table",
    "other_sheets": "The workbook has other sheets",
    "long_integers": "Very long numbers lost digits",
    "missing_target": "Rows without an answer were left out",
    "suspicious_class": "One class may just mean “missing”",
    "task_guessed": "The numbers were taken as classes, not amounts",
    "id_column": "A column of ids was left out",
    "text_column": "A column of free text was left out",
    "class_dropped": "A class will never be predicted",
    "imbalanced_classes": "One class is much rarer than another",
    "rare_class": "A class has too few rows to be scored well",
    "grid_edge": "A wider search might do a little better",
    "failed_candidates": "Some settings could not be tried",
    "cold_start": "Training could not build on the earlier version",
    "constant_features": "The columns do not vary",
    "no_support_vectors": "The model gives every row the same answer",
    "stalled": "Training stopped short of the best fit",
    "time_limit": "Time ran out",
    "indefinite_kernel": "This kernel does not suit these rows",
    "unknown_columns": "Some columns were ignored",
    "unknown_category": "A value is new to the model",
    "unknown_labels": "Some answers are new to the model",
}
REMEDIES: dict[str, str] = {
    WarningCode.TASK_GUESSED: "set “The answer is” to “An amount”",
    WarningCode.IMBALANCED_CLASSES: "tick “Rare classes matter as much as common ones”",
    WarningCode.TIME_LIMIT: "choose a longer time limit",
}
"""What to do under the Train form's “More options”."""

MISSING: dict[str, tuple[str, str]] = {
    ServiceCode.DATASET_NOT_FOUND: ("dataset", "datasets"),
    ServiceCode.JOB_NOT_FOUND: ("job", "jobs"),
    ServiceCode.MODEL_NOT_FOUND: ("model", "models"),
    ServiceCode.VERSION_NOT_FOUND: ("version", "models"),
}
"""What was not found, and the list to look in."""
