"""One score per class from one-vs-one machines: scikit-learn's `decision_function_shape="ovr"`."""

import numpy as np

from solver.arrays import Floats, csr_array


def class_scores(decision: Floats, n_classes: int) -> Floats:
    """Each class's votes + s / 3(|s| + 1), where s sums the decision values in its favour."""
    ones, starts = np.ones(decision.shape[1]), np.arange(decision.shape[1] + 1)
    earlier, later = (
        csr_array((ones, classes, starts), shape=(len(ones), n_classes))
        for classes in np.triu_indices(n_classes, 1)
    )
    votes = (decision > 0) @ later + (decision <= 0) @ earlier
    sums = np.asarray(decision @ (later - earlier))
    return np.asarray(votes + sums / (3 * (np.abs(sums) + 1)))
