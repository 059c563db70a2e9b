"""Independent truth in plain float64, and data to try it on."""

import numpy as np


def blobs(n_rows=120, n_classes=2, n_features=4, seed=0):
    """Overlapping classes, on columns of unlike scales and offsets."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    x = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]
    return x * np.geomspace(0.1, 50, n_features) + np.arange(n_features), y


def wave(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, size=(n_rows, 2))
    return x, 500 + 40 * np.sin(x[:, 0]) + 10 * x[:, 1] + rng.normal(size=n_rows)


def kernel_matrix(kernel, p, q):
    match kernel["type"]:
        case "linear":
            return p @ q.T
        case "poly":
            return (kernel["gamma"] * p @ q.T + kernel["coef0"]) ** kernel["degree"]
        case "sigmoid":
            return np.tanh(kernel["gamma"] * p @ q.T + kernel["coef0"])
    return np.exp(-kernel["gamma"] * np.square(p[:, None] - q[None]).sum(axis=2))


def preprocess(parameters, records):
    """The preprocessed matrix, from nothing but the reply of /parameters."""

    def cell(column, record):
        value = record.get(column["feature"], 0)
        if column["type"] == "one_hot":
            return float(value == column["category"])
        return ((column["fill"] if value is None else value) - column["center"]) * column["factor"]

    columns = parameters["preprocess"]["columns"]
    return np.array([[cell(column, record) for column in columns] for record in records])


def decision_values(parameters, records):
    vectors = parameters["support_vectors"]
    if isinstance(vectors[0], dict):
        names = [column["feature"] for column in parameters["preprocess"]["columns"]]
        vectors = [[vector.get(name, 0) for name in names] for vector in vectors]
    k = kernel_matrix(parameters["kernel"], preprocess(parameters, records), np.array(vectors))
    return np.column_stack(
        [
            k[:, machine["support"]] @ np.multiply(machine["alphas"], machine["signs"])
            + machine["b"]
            for machine in parameters["machines"]
        ]
    )


def dual_objective(svc, kernel):
    """Σα − ½ αᵀQα of a fitted two-class scikit-learn SVC."""
    coefficients, vectors = svc.dual_coef_[0], svc.support_vectors_
    quadratic = coefficients @ kernel_matrix(kernel, vectors, vectors) @ coefficients
    return np.abs(coefficients).sum() - quadratic / 2
