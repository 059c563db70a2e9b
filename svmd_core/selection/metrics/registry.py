"""Every metric. The first one that suits a target is its default."""

from typing import Annotated, TypeAlias

from svmd_core.schemas import one_of
from svmd_core.selection.metrics import classification, probability, ranking, regression

METRICS = {
    metric.name: metric
    for metric in (
        classification.ACCURACY,
        classification.BALANCED_ACCURACY,
        classification.F1,
        classification.F1_MACRO,
        classification.MCC,
        classification.PRECISION,
        classification.RECALL,
        ranking.ROC_AUC,
        ranking.AVERAGE_PRECISION,
        probability.LOG_LOSS,
        probability.BRIER,
        regression.RMSE,
        regression.MAE,
        regression.R2,
        classification.OUTLIER_SHARE,
    )
}

MetricName: TypeAlias = Annotated[str, one_of(name for name in METRICS if METRICS[name].ranks)]
"""Of a metric that a search can choose by."""
