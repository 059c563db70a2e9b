"""The server's replies. The HTTP API's reference explains each field.

So that a newer server does not break this client, unknown fields are kept as attributes, and
fields whose values may grow in number (types, codes, statuses, metrics) are plain strings.
"""

from svmd.results._base import Failure, Label, Notice, Result
from svmd.results._datasets import Column, Dataset, PredictedBy, ReadAs
from svmd.results._drift import Drift, DriftReference, FeatureFinding, Finding, NewReference
from svmd.results._explanations import Explanation, FeatureImportance, Importance, Term
from svmd.results._jobs import Job, Progress
from svmd.results._models import (
    Alias,
    Comparison,
    Feature,
    Model,
    ModelFile,
    RecordedMove,
    Training,
    Version,
)
from svmd.results._parameters import Basis, Cell, LibsvmRules, Machine, Parameters, Range, TreeNode
from svmd.results._predictions import CsvPrediction, Prediction
from svmd.results._scores import (
    Candidate,
    Choice,
    ClassFigures,
    ConfusionMatrix,
    CrossValidation,
    Curves,
    Evaluation,
    HeldOutPrediction,
    Nested,
    Reached,
    StoredThreshold,
    Verdict,
)
from svmd.results._server import Health, Key
from svmd.results._theory import (
    ColumnWeight,
    Diagnostics,
    MachineDiagnostics,
    Mercer,
    OriginalUnits,
    Shattering,
    Slack,
    VcBound,
)

__all__ = [
    "Alias",
    "Basis",
    "Candidate",
    "Cell",
    "Choice",
    "ClassFigures",
    "Column",
    "ColumnWeight",
    "Comparison",
    "ConfusionMatrix",
    "CrossValidation",
    "CsvPrediction",
    "Curves",
    "Dataset",
    "Diagnostics",
    "Drift",
    "DriftReference",
    "Evaluation",
    "Explanation",
    "Failure",
    "Feature",
    "FeatureFinding",
    "FeatureImportance",
    "Finding",
    "Health",
    "HeldOutPrediction",
    "Importance",
    "Job",
    "Key",
    "Label",
    "LibsvmRules",
    "Machine",
    "MachineDiagnostics",
    "Mercer",
    "Model",
    "ModelFile",
    "Nested",
    "NewReference",
    "Notice",
    "OriginalUnits",
    "Parameters",
    "PredictedBy",
    "Prediction",
    "Progress",
    "Range",
    "Reached",
    "ReadAs",
    "RecordedMove",
    "Result",
    "Shattering",
    "Slack",
    "StoredThreshold",
    "Term",
    "Training",
    "TreeNode",
    "VcBound",
    "Verdict",
    "Version",
]
