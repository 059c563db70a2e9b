"""The API's terms in plain words."""

from service.errors import ServiceCode
from svmd_core.selection.metrics import registry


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
        "mcc": "Matthews correlation",
        "log_loss": "Log loss",
        "brier": "Brier score",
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
ERRORS = {name for name, metric in registry.METRICS.items() if metric.minimised}
"""The metrics for which less is better."""
RANKING_METRICS = {name: METRICS[name] for name, each in registry.METRICS.items() if each.ranks}
VERDICTS = {
    "better_than_baseline": "Better than guessing",
    "unclear": "Not clearly better than guessing",
    "no_better_than_baseline": "No better than guessing",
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
        "linear_svc": "Linear SVC",
        "linear_svr": "Linear SVR",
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
SOURCES = _Titles(FORMATS | {"predictions": "A model's predictions"})
JOBS = _Titles(
    {
        "train": "Train",
        "crossval": "Cross-validate",
        "update": "Update",
        "prediction": "Predict with",
        "importance": "Weigh the columns of",
    }
)
ORIGINS = _Titles(
    {"libsvm": "A LIBSVM file", "svmd": "An svmd file", "sklearn": "A scikit-learn model"}
)
MARKS = {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space", "|": "Bar", ".": "Point"}
QUOTES = {'"': "Double quotes", "'": "Single quotes", "none": "Nothing; quotes are text"}
ESCAPES = {"\\": "A backslash", "none": "Doubling it"}
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
READ_CHOICES = {
    "format": FORMATS,
    "header": {"true": "Column names", "false": "Data"},
    "delimiter": {",": "Commas", ";": "Semicolons", "tab": "Tabs", "space": "Spaces", "|": "Bars"},
    "quote": QUOTES,
    "escape": ESCAPES,
    "decimal": {".": "Point, as in 3.5", ",": "Comma, as in 3,5"},
    "date_order": DATE_ORDERS,
}
"""The menus under “How to read it”."""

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
    "text_column": "A column of free text is not put to use",
    "class_dropped": "A class will never be predicted",
    "imbalanced_classes": "One class is much rarer than another",
    "rare_class": "A class has too few rows to be scored well",
    "no_better_than_baseline": "The model is no better than guessing",
    "class_never_predicted": "A class is never predicted",
    "constant_model": "The model's answer hardly varies",
    "positive_is_majority": "Some scores speak of the common class",
    "metric_ignores_rare_class": "The search overlooks the rare class",
    "time_ordered": "The score may not hold for later rows",
    "suspected_leak": "The score may be too good to be true",
    "grid_edge": "A wider search might do a little better",
    "failed_candidates": "Some settings could not be tried",
    "threshold_not_reached": "No threshold meets the goal",
    "threshold_unreliable": "The threshold may not hold on new rows",
    "threshold_dropped": "The earlier version's threshold no longer applies",
    "cold_start": "Training could not build on the earlier version",
    "constant_features": "The columns do not vary",
    "fewer_components": "There are fewer components than were asked for",
    "no_support_vectors": "The model gives every row the same answer",
    "stalled": "Training stopped short of the best fit",
    "time_limit": "Time ran out",
    "indefinite_kernel": "This kernel does not suit these rows",
    "unknown_columns": "Some columns were ignored",
    "sampled_contributions": "The contributions are estimates",
    "stand_in_reference": "The reference row is not the typical one",
    "unknown_category": "A value is new to the model",
    "out_of_range": "A value is far from anything the model has seen",
    "all_missing": "The row has no values",
    "unknown_labels": "Some answers are new to the model",
    "too_few_rows": "There are too few rows to tell much",
    "unwatched_features": "Some columns are not watched",
    "libsvm_rules": "It answers as LIBSVM does",
    "served_version_changed": "This version took over from the one that was served",
    "scored_on_training_rows": "These rows flatter a version",
}

UNLABELLED = "Nothing: find unusual rows"
ANSWERS = {"c_svc": "One of a few classes", "epsilon_svr": "An amount"}
ENCODERS = {
    "number": {"number": "A number", "log": "Its logarithm", "one_hot": "A category"},
    "category": {"one_hot": "A category", "text": "Text", "number": "A number"},
    "datetime": {"calendar": "Hour, weekday, month and trend", "number": "A point in time"},
}
"""What the Train form offers for each type of column."""
_FORM_LABELS = {
    ("model",): "Model name",
    ("alias",): "Alias",
    ("target",): "Column to predict",
    ("learner.type", "answer"): "The answer is",
    ("learner.kernel.type", "kernel"): "The model may be",
    ("time_limit",): "Time limit",
    ("learner.class_weight", "class_weight"): "Rare classes matter as much as common ones",
    ("learner.probability",): "Give each class a probability",
    ("positive",): "The class to find",
    ("threshold", "goal"): "Threshold",
    ("percent",): "Its goal, in percent",
    ("cv.folds", "cv.holdout", "folds"): "Folds",
    ("cv.metric", "metric"): "Judge it by",
    ("cv.time_column", "time_column"): "Score it forward in time, by",
    ("cv.group_column", "group_column"): "Keep rows together, by",
    ("learner.cells", "cells"): "Cells",
    ("format",): "Format",
    ("header",): "First row",
    ("delimiter",): "Cells are separated by",
    ("quote",): "Text is enclosed in",
    ("escape",): "A quote in text is marked by",
    ("decimal",): "Decimal mark",
    ("date_order",): "Dates have the",
    ("skip_lines",): "Lines above the table",
    ("sheet",): "Sheet",
    ("encoding",): "Encoding",
    ("range",): "Range file",
    ("dataset",): "Dataset",
    ("description",): "Description",
    ("tags",): "Tags",
}
LABELS = {field: label for fields, label in _FORM_LABELS.items() for field in fields}
"""Of the forms' controls, by their own names and by the API's. Messages use the same words."""

_SUBJECTS = LABELS | {
    "exclude": "Columns left out",
    "cv.grid": "Search",
    "preprocess.scale": "Scaling",
    "preprocess.pca": "Principal components",
    "learner.multiclass": "Several classes",
    "learner.class_weight": "Class weights",
    "learner.type": "Learner",
    "learner.kernel": "Kernel",
    "learner.kernel.type": "Kernel",
}


def subject_of(field: str) -> str:
    """What a choice of `auto` is about."""
    if (column := field.removeprefix("preprocess.encode.")) != field:
        return f"Column {column}"
    return _SUBJECTS.get(field) or field.rpartition(".")[2]


MISSING: dict[str, tuple[str, str]] = {
    ServiceCode.DATASET_NOT_FOUND: ("dataset", "datasets"),
    ServiceCode.JOB_NOT_FOUND: ("job", "jobs"),
    ServiceCode.MODEL_NOT_FOUND: ("model", "models"),
    ServiceCode.VERSION_NOT_FOUND: ("version", "models"),
}
"""What was not found, and the list to look in."""
