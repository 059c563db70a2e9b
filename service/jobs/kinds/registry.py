"""Every kind of job."""

from typing import Any

from service.jobs.kinds.crossval import CrossValidate
from service.jobs.kinds.importance import MeasureImportance
from service.jobs.kinds.interface import JobKind
from service.jobs.kinds.prediction import PredictDataset
from service.jobs.kinds.train import Train
from service.jobs.kinds.update import UpdateNetwork

KINDS: dict[str, JobKind[Any]] = {
    kind.name: kind
    for kind in (Train(), CrossValidate(), UpdateNetwork(), MeasureImportance(), PredictDataset())
}
