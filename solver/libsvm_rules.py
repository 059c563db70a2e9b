"""How `svm-predict` turns decision values into answers, for the models that come from it.

Its ties and its iterative probabilities depend on the order of the classes in the model file.
"""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints

_LEAST_PAIRWISE = 1e-7
_BATCH_CELLS = 1 << 21
_INLIER_PROBABILITIES = np.array([0.001, *np.arange(1, 10) / 10, 0.999])


@dataclass(frozen=True)
class LibsvmRules:
    order: tuple[int, ...] = ()
    """The class codes as the file lists them; empty without classes."""
    density_marks: tuple[float, ...] = ()
    """The ten ascending decision values at which a one-class model's probability steps up."""
    noise_scale: float | None = None
    """The scale of the Laplace distribution that LIBSVM fitted to a regressor's residuals."""

    def vote(self, decision: Floats) -> Ints:
        """The class with the most votes. A decision value of zero is for the second of a pair."""
        n_classes = len(self.order)
        first, second = np.triu_indices(n_classes, 1)
        machines, signs = pairs_in_order(self.order)
        winners = np.where(decision[:, machines] * signs > 0, first, second)
        winners += np.arange(len(decision))[:, None] * n_classes
        votes = np.bincount(winners.ravel(), minlength=len(decision) * n_classes)
        return self.first_largest(votes.reshape(-1, n_classes)[:, np.argsort(self.order)])

    def first_largest(self, scores: Floats | Ints) -> Ints:
        """Each row's class with the largest score, by code; the first listed if several."""
        order = np.array(self.order)
        return np.asarray(order[scores[:, order].argmax(axis=1)])

    def couple(self, pairwise: Floats) -> Floats:
        """Class probabilities, by code, from each machine's P(later | either)."""
        n_classes = len(self.order)
        pairwise = np.clip(pairwise, _LEAST_PAIRWISE, 1 - _LEAST_PAIRWISE)
        if n_classes == 2:
            return np.hstack((1 - pairwise, pairwise))
        place = np.argsort(self.order)
        earlier, later = (place[codes] for codes in np.triu_indices(n_classes, 1))
        out = np.empty((len(pairwise), n_classes))
        batch = max(1, _BATCH_CELLS // n_classes**2)
        for start in range(0, len(pairwise), batch):
            part = pairwise[start : start + batch]
            r = np.zeros((len(part), n_classes, n_classes))
            r[:, later, earlier], r[:, earlier, later] = part, 1 - part
            out[start : start + batch] = iterate_coupling(r)[:, place]
        return out

    def inlier_probability(self, decision: Floats) -> Floats:
        """The probabilities of being an outlier and of being an inlier: (rows, 2)."""
        inlier = _INLIER_PROBABILITIES[np.searchsorted(self.density_marks, decision, side="right")]
        return np.hstack((1 - inlier, inlier))


def pairs_in_order(order: tuple[int, ...]) -> tuple[Ints, Ints]:
    """For each of LIBSVM's pairs, our machine and the sign that turns its f into LIBSVM's.

    LIBSVM's pairs run (0,1), (0,2) … over places in `order`, and the first of a pair is positive.
    """
    n_classes = len(order)
    first, second = (np.array(order)[places] for places in np.triu_indices(n_classes, 1))
    earlier, later = np.minimum(first, second), np.maximum(first, second)
    machines = earlier * (2 * n_classes - earlier - 1) // 2 + later - earlier - 1
    return machines, np.where(first > second, 1, -1)


def iterate_coupling(r: Floats) -> Floats:
    """`multiclass.couple` by Wu, Lin and Weng's coordinate steps, stopped where LIBSVM stops.

    LIBSVM stops up to 0.005 short of the optimum, so only the same steps give the same numbers.
    """
    n_classes = r.shape[1]
    diagonal = np.arange(n_classes)
    q = -r * r.transpose(0, 2, 1)
    q[:, diagonal, diagonal] = np.square(r).sum(axis=1)
    out = np.full((len(r), n_classes), 1 / n_classes)
    rows = np.arange(len(r))
    for _ in range(max(100, n_classes)):
        p = out[rows]
        qp = np.einsum("rij,rj->ri", q, p)
        unsettled = np.abs(qp - (p * qp).sum(axis=1)[:, None]).max(axis=1) >= 0.005 / n_classes
        if not unsettled.any():
            break
        rows, q, p, qp = rows[unsettled], q[unsettled], p[unsettled], qp[unsettled]
        for code in range(n_classes):
            step = ((p * qp).sum(axis=1) - qp[:, code]) / q[:, code, code]
            p[:, code] += step
            qp += step[:, None] * q[:, code]
            p /= 1 + step[:, None]
            qp /= 1 + step[:, None]
        out[rows] = p
    return out
