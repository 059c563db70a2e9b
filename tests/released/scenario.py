"""The calls that the recorder makes to a release. The tests replay the recording, not this."""

import gzip
import re

from tests.released.calls import describe, encode, send
from tests.released.inputs import as_csv, as_libsvm, libsvm_files, sparse_rows, table

WAIT = "?wait=100"
TIGHT = 1e-9
MEASURES = ["width", "height", "depth"]
LIBSVM_MODELS = {
    "libsvm-gaussian": "-s 0 -t 2 -g 0.3 -c 4",
    "libsvm-range": "-s 0 -t 2 -b 1",
    "libsvm-nu-poly": "-s 1 -t 1 -d 2 -r 1 -n 0.3",
    "libsvm-one-class": "-s 2 -t 2 -n 0.2",
    "libsvm-svr-range": "-s 3 -t 0",
    "libsvm-nu-svr": "-s 4 -t 3 -g 0.02 -b 1",
}
CONSOLE = """
GET /
GET /docs
GET /openapi.json
GET /console/static/console.css
GET /console/absent
GET /console/login
POST /console/login
POST /console/logout
GET /console/datasets
GET /console/upload
POST /console/upload
POST /console/upload/example
GET /console/datasets/{id}
POST /console/datasets/{id}
POST /console/datasets/{id}/delete
GET /console/jobs
GET /console/jobs/{id}
GET /console/jobs/{id}/progress
POST /console/jobs/{id}/cancel
GET /console/models
GET /console/import
POST /console/import
GET /console/models/{name}
GET /console/models/{name}/versions
POST /console/models/{name}/aliases
POST /console/models/{name}/aliases/delete
POST /console/models/{name}/delete
GET /console/models/{name}/versions/{version}
GET /console/models/{name}/versions/{version}/try
POST /console/models/{name}/versions/{version}/try
GET /console/models/{name}/versions/{version}/diagnostics
GET /console/models/{name}/versions/{version}/export
POST /console/models/{name}/versions/{version}/delete
"""


class Tape:
    """Makes calls, and keeps each with its reply as a step for `calls.replay`."""

    def __init__(self, http, precision):
        self.http, self.precision = http, precision
        self.topic = None
        self.steps = []

    def call(self, method, path, json=None, *, expect=(200, 201, 202, 204), **options):
        precision = options.pop("precision", self.precision)
        status_only = options.pop("status_only", False)
        about = options.pop("about", str((json or {}).get("model", "")))
        request = {"method": method, "path": path, "json": json, **options}
        response = send(self.http, request)
        assert expect is None or response.status_code in expect, (request, response.text)
        step = {"topic": self.topic, "about": about, "precision": precision, "request": request}
        self.steps.append(step | {"reply": describe(response, status_only)})
        return response

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.call("POST", path, json, **options)

    def job(self, path, json, ends="succeeded", **options):
        job = self.post(path + WAIT, json, **options).json()
        assert job["status"] == ends, job
        return job

    def refused(self, method, path, json=None, **options):
        self.call(method, path, json, expect=range(400, 500), **options)


def svm(kind, kernel="rbf", **fields):
    kernel = {"type": kernel} if isinstance(kernel, str) else kernel
    return {"type": kind, "kernel": kernel, "tol": TIGHT, **fields}


def network(**fields):
    return {"type": "rbf_network", "n_centers": 6, **fields}


def training_requests(datasets):
    """By model name. Those on `MEASURES` or on sparse data can be exported to LIBSVM."""
    mixed = [*MEASURES, "colour", "ripe", "picked"]
    poly = {"type": "poly", "degree": 2, "gamma": 0.3, "coef0": 0.5}
    sigmoid = {"type": "sigmoid", "gamma": 0.03, "coef0": -0.2}
    folds = {"folds": 3}

    def dense(target, learner, features=mixed, scale=None, **fields):
        request = {"dataset": datasets["table"], "target": target, "features": features}
        return request | {"learner": learner, "preprocess": {"scale": scale}, **fields}

    def sparse(learner, scale=None, dataset="sparse"):
        return {"dataset": datasets[dataset], "learner": learner, "preprocess": {"scale": scale}}

    return {
        "ovo": dense("kind", svm("c_svc", C=3, probability=True)),
        "ovr": dense("kind", svm("c_svc", poly, multiclass="ovr", probability=True), seed=7),
        "linear": dense("large", svm("c_svc", "linear"), scale="minmax", weight="weight"),
        "sigmoid": dense("grade", svm("c_svc", sigmoid, C=30), MEASURES),
        "class-weights": dense(
            "large",
            svm("c_svc", class_weight={"true": 3}, probability=True),
            scale="unit",
            positive=False,
        ),
        "balanced": dense("large", svm("c_svc", class_weight="balanced"), [*MEASURES, "ripe"]),
        "nu-svc": dense("kind", svm("nu_svc", nu=0.4, probability=True), MEASURES, "minmax"),
        "nu-ovr": dense("grade", svm("nu_svc", nu=0.3, multiclass="ovr"), scale="maxabs"),
        "hard-margin": dense("kind", svm("hard_margin", {"type": "rbf", "sigma": 0.8}), MEASURES),
        "epsilon-svr": dense("price", svm("epsilon_svr", C=5, epsilon=0.05), weight="weight"),
        "linear-svr": dense("price", svm("epsilon_svr", "linear"), MEASURES, "none"),
        "nu-svr": dense("price", svm("nu_svr", poly, nu=0.4), MEASURES, "unit"),
        "raw-target": dense("price", svm("nu_svr", C=9), preprocess={"scale_target": False}),
        "one-class": dense(None, svm("one_class", nu=0.2), MEASURES),
        "grid": dense(
            "kind",
            svm("c_svc"),
            cv=folds | {"grid": {"kernel": ["linear", "rbf"], "C": [0.5, 8], "gamma": [0.1]}},
        ),
        "auto": dense("price", svm("epsilon_svr"), MEASURES, cv=folds | {"grid": "auto"}),
        "network": dense("kind", network()),
        "network-delta": dense("price", network(fit="delta_rule", epochs=20, centers="sample")),
        "network-som": dense("large", network(centers="som", n_centers=4, normalized=True)),
        "network-descent": dense(
            "price", network(learn_centers=True, learn_widths=True, steps=3), MEASURES
        ),
        "sparse": sparse(svm("c_svc", C=4, probability=True)),
        "sparse-centred": sparse(svm("c_svc"), "standard"),
        "sparse-minmax": sparse(svm("epsilon_svr", poly), "minmax"),
        "sparse-linear": sparse(svm("nu_svc", "linear", nu=0.7), "none"),
        "sparse-wide": sparse(svm("c_svc"), dataset="wide"),
        "sparse-network": sparse(network()),
        "extended": dense("kind", svm("c_svc"), dataset=datasets["extended"]),
    }


def question(version):
    """New rows for a version, with gaps and unseen values, and every output that it has."""
    if version["sparse"]:
        rows = sparse_rows(9, 5, (1, 2, 3, 4, 5, 8, 13, 40, 77))
        rows = [{k: v for k, v in row.items() if k != "label"} for row in rows] + [{}]
    elif version["target"] == "species":
        names = ["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
        rows = [["Biscoe", 47.5, 15.0, 218, 4950], ["Dream", 38.1, 18.6, 190, None]]
        rows = [dict(zip(names, row, strict=True)) | {"sex": None, "year": 2008} for row in rows]
    else:
        rows = table(9, 6)
        rows[0]["colour"] = "mauve"
        rows = [{one["name"]: row[one["name"]] for one in version["features"]} for row in rows]
    outputs = ["decision", "probability"] if version["learner"].get("probability") else ["decision"]
    return {"rows": rows, "outputs": outputs}


def full_question(http, version):
    """`question`, and `distance` too unless the version has none."""
    plain = question(version)
    full = plain | {"outputs": [*plain["outputs"], "distance"]}
    chosen = {"model": version["model"], "version": version["version"]}
    return full if http.post("/predict", json=chosen | full).is_success else plain


def predict(tape, version, **options):
    chosen = {"model": version["model"], "version": version["version"]}
    tape.post("/predict", chosen | full_question(tape.http, version), **options)


def path_of(version):
    return f"/models/{version['model']}/versions/{version['version']}"


def once(key):
    return {"headers": {"Idempotency-Key": key}}


def bearer(secret):
    return {"headers": {"Authorization": f"Bearer {secret}"} if secret else {}}


def session(tape, penguins):
    """Fills an empty database. Returns the datasets' ids and the keys' secrets."""
    datasets = _upload(tape, penguins)
    _train(tape, datasets)
    _search(tape, datasets)
    _import(tape)
    _serve(tape, datasets)
    _refuse(tape, datasets)
    return datasets, _make_keys(tape)


def _upload(tape, penguins):
    tape.topic = "datasets"
    datasets = {}

    def upload(name, query="", **options):
        datasets[name] = tape.post(f"/datasets?name={name}{query}", **options).json()["id"]
        tape.get(f"/datasets/{datasets[name]}/rows?limit=5")

    upload("table", content=encode(as_csv(table(1, 48))), **once("table"))
    upload("more", json={"rows": table(2, 18)})
    upload("extended", f"&extends={datasets['table']}", content=encode(as_csv(table(2, 18))))
    upload("sparse", files={"file": encode(as_libsvm(sparse_rows(3, 36)))})
    wide = sparse_rows(4, 12)
    for index, row in enumerate(wide):
        row |= {str(1000 * (index + 1) + step): 1 for step in range(90)}
    upload("wide", content=encode(gzip.compress(as_libsvm(wide).encode(), mtime=0)))
    upload("penguins", content=encode(penguins))
    european = "day;größe;zip\n23.04.2025;1,5;007\n01.05.2025;1.234,5;120\n02.05.2025;;007\n"
    upload("european", "&types=zip:category", content=encode(european.encode("cp1252")))
    upload("doomed", content=encode('{"a": 1, "b": "x"}\n{"a": 2.5}\n'))
    tape.call("DELETE", f"/datasets/{datasets.pop('doomed')}")
    cursor = tape.get("/datasets?limit=4").json()["next"]
    tape.get(f"/datasets?cursor={cursor}")
    return datasets


def _train(tape, datasets):
    tape.topic = "training"
    requests = training_requests(datasets)
    for model, request in requests.items():
        version = tape.job("/jobs", request | {"model": model}, **once(model))["result"]
        predict(tape, version)
    for model in ("ovo", "linear", "epsilon-svr", "network", "sparse-centred"):
        tape.get(f"/models/{model}/versions/1/parameters")
        tape.get(f"/models/{model}/versions/1/diagnostics?top=2")

    defaults = {"dataset": datasets["penguins"], "model": "penguins", "target": "species"}
    predict(tape, tape.job("/jobs", defaults, precision="rough")["result"], precision="rough")
    untyped = {"model": "untyped", "learner": {"tol": TIGHT}, "features": None}
    untyped |= {"exclude": ["kind", "grade", "weight"]}
    predict(tape, tape.job("/jobs", requests["nu-svr"] | untyped)["result"])

    warm = requests["ovo"] | {"dataset": datasets["extended"], "model": "ovo", "warm_start": 1}
    predict(tape, tape.job("/jobs", warm)["result"])
    for model, options in (("network", {"memory": 0.5}), ("network-delta", {"epochs": 3})):
        request = {"dataset": datasets["more"], **options}
        job = tape.job(f"/models/{model}/versions/1/update", request, **once(f"update {model}"))
        predict(tape, job["result"])

    impossible = requests["linear"] | {"model": "failed", "weight": None}
    tape.job("/jobs", impossible | {"learner": svm("nu_svc", nu=0.99)}, "failed")
    impossible |= {"learner": svm("hard_margin", "linear"), "features": ["depth"]}
    tape.job("/jobs", impossible, "failed")

    for model in ("extended", "deleted"):
        tape.job("/jobs", requests["extended"] | {"model": model})
    tape.call("DELETE", "/models/extended/versions/2")
    tape.call("DELETE", "/models/deleted")


def _search(tape, datasets):
    tape.topic = "searching"
    requests = training_requests(datasets)
    for model, cv in (
        ("ovo", None),
        ("balanced", {"folds": 3, "metric": "roc_auc", "grid": {"C": [1, 4]}, "outer_folds": 2}),
        ("balanced", {"folds": "loo"}),
        ("nu-svr", {"folds": 2, "group_column": "farm", "metric": "r2"}),
        ("nu-svc", {"fold_column": "farm", "metric": "f1_macro"}),
        ("linear-svr", {"folds": 2, "grid": {"epsilon": [0.1, 1]}, "metric": "mae"}),
        ("sparse-centred", {"folds": 2, "grid": "guide"}),
        ("network", {"folds": 3, "grid": "auto"}),
    ):
        tape.job("/crossval", requests[model] | {"cv": cv}, about=model)
    failing = {"learner": svm("nu_svc"), "cv": {"folds": 2, "grid": {"nu": [0.4, 0.99]}}}
    tape.job("/crossval", requests["balanced"] | failing, **once("crossval"))


def _import(tape):
    tape.topic = "importing"
    for model, flags in LIBSVM_MODELS.items():
        files = libsvm_files(model, flags)
        version = tape.post(f"/models/{model}/import", files=files, **once(model)).json()
        predict(tape, version, precision="stored")
    exported = tape.http.get("/models/grid/versions/1/export").content
    version = tape.post("/models/imported/import", content=encode(exported)).json()
    predict(tape, version, precision="stored")


def _serve(tape, datasets):
    tape.topic = "serving"
    tape.call("PUT", "/models/ovo/aliases/production", {"version": 1})
    tape.call("PUT", "/models/ovo/aliases/staging", {"version": 1})
    tape.call("PUT", "/models/ovo/aliases/staging", {"version": 2, "if_version": 1})
    tape.call("PUT", "/models/ovo/aliases/removed", {"version": 2})
    tape.call("DELETE", "/models/ovo/aliases/removed?if_version=2")
    _predict_in_every_form(tape, datasets)
    tape.get("/models")
    tape.get("/models/ovo/versions")
    tape.get("/jobs?status=failed")
    tape.post("/models/ovo/versions/staging/evaluate", {"dataset": datasets["more"]})
    for path in ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"):
        tape.get(path)
    tape.get("/v2")
    del tape.steps[-1]["reply"]["body"]["version"]
    tape.post("/theory/vc-bound", {"h": 3, "m": 1000, "empirical_risk": 0.02})
    square = [[0, 0], [1, 1], [0, 1], [1, 0]]
    tape.post("/theory/shatter", {"points": square, "kernel": {"type": "linear"}})
    tape.post("/theory/shatter", {"points": square})


def _predict_in_every_form(tape, datasets):
    rows = table(9, 6)
    for version in (None, "staging", "latest"):
        tape.post("/predict", {"model": "ovo", "version": version, "rows": rows, "keep": ["kind"]})
    arrays = [[11.5, 48, 0.3], [14, None, -1]]
    tape.post("/predict", {"model": "nu-svc", "rows": arrays})
    tape.post("/predict", {"model": "nu-svc", "rows": arrays, "columns": MEASURES[::-1]})
    tape.post("/predict", {"model": "class-weights", "rows": rows, "threshold": 0.8})
    page = {"model": "ovo", "dataset": datasets["table"], "offset": 3, "limit": 4}
    page |= {"keep": ["picked", "ripe"], "outputs": ["decision", "probability", "distance"]}
    tape.post("/predict", page)
    tape.post("/predict", page, headers={"Accept": "text/csv"})
    tape.post("/predict?model=ovo&keep=farm&outputs=decision", content=encode(as_csv(rows, ";")))
    tape.post("/predict?model=libsvm-gaussian", content=encode("1 1:2 4:1 900:0.5\n2 2:1\n"))
    tensor = {"name": "x", "datatype": "FP64", "shape": [2, 3], "data": [11, 48, 0, 14, 52, 1]}
    tape.get("/v2/models/nu-svc")
    tape.get("/v2/models/nu-svc/ready")
    tape.post("/v2/models/nu-svc/infer", {"id": "first", "inputs": [tensor]})
    binary = {"outputs": [{"name": "predict_proba"}], "parameters": {"binary_data_output": True}}
    tape.post("/v2/models/nu-svc/infer", {"inputs": [tensor], **binary})


def _refuse(tape, datasets):
    tape.topic = "refusals"
    absent = "0" * 24
    for path in (
        "/absent",
        f"/datasets/ds_{absent}",
        f"/jobs/job_{absent}",
        "/models/absent",
        "/models/deleted",
        "/models/ovo/versions/9",
        "/models/ovo/versions/absent",
        "/models/ovo/versions/1/export?format=libsvm",
        "/models/ovo/versions/1/diagnostics?delta=2",
        "/datasets?limit=0",
        "/jobs?status=absent",
        "/v2/models/absent",
    ):
        tape.refused("GET", path)
    tape.refused("GET", "/models", headers={"Origin": "http://example.invalid"})
    tape.refused("PATCH", "/datasets")
    for path in (f"/keys/key_{absent}", "/models/ovo", "/models/ovo/versions/1"):
        tape.refused("DELETE", path)
    tape.refused("DELETE", "/models/ovo/aliases/absent")
    tape.refused("PUT", "/models/ovo/aliases/staging", {"version": 1, "if_version": 1})
    tape.refused("PUT", "/models/ovo/aliases/latest", {"version": 1})
    ended = tape.http.get("/jobs?limit=1").json()["items"][0]["id"]
    tape.refused("POST", f"/jobs/{ended}/cancel")

    for query, content in (
        ("", "a,b\n1,2\n3,4\n5,6,7\n8,9\n"),
        ("", "a,a\n1,2\n3,4\n"),
        ("", b"\x89PNG\r\n\x1a\n" + bytes(40)),
        ("", ""),
        ("?format=libsvm", "1 1:2\n1 x:y\n"),
        ("?types=day:datetime", "day,b\n03/04/2025,1\n04/05/2025,2\n"),
        ("?types=absent:number", "a,b\n1,2\n"),
    ):
        tape.refused("POST", f"/datasets{query}", content=encode(content), about=repr(content))
    tape.refused("POST", "/datasets", content=encode("a,b\n1,2\n"), **once("table"))
    tape.refused("POST", "/models/broken/import", content=encode("svm_type c_svc\nkernel_"))
    as_json = {"Content-Type": "application/json"}
    tape.refused("POST", "/jobs", content=encode('{"dataset": '), headers=as_json)
    tape.refused("POST", "/predict", content=encode("[" * 100 + "]" * 100), headers=as_json)
    broken_gzip = as_json | {"Content-Encoding": "gzip"}
    tape.refused("POST", "/predict", content=encode("{}"), headers=broken_gzip)

    request = {"dataset": datasets["table"], "model": "refused", "target": "kind"}
    one_class = tape.post("/datasets", {"rows": [{"x": 1, "y": "a"}, {"x": 2, "y": "a"}]}).json()
    for change in (
        {"dataset": f"ds_{absent}"},
        {"dataset": one_class["id"], "target": "y"},
        {"target": "absent"},
        {"target": None},
        {"model": "no spaces"},
        {"surprise": 1},
        {"seed": "1"},
        {"features": ["width"], "exclude": ["depth"]},
        {"weight": "depth"},
        {"positive": "fig", "target": "large"},
        {"warm_start": 4},
        {"learner": {"type": "absent"}},
        {"learner": {"type": "c_svc", "C": 0}},
        {"learner": {"type": "c_svc", "class_weight": {"fig": 2}}},
        {"learner": {"type": "epsilon_svr"}},
        {"learner": {"kernel": {"gamma": 1, "sigma": 1}}},
        {"cv": {"folds": 1}},
        {"cv": {"metric": "rmse"}},
        {"cv": {"grid": {"C": list(range(1, 51)), "gamma": list(range(1, 51))}}},
    ):
        tape.refused("POST", "/jobs", request | change, about=str(change)[:80])
    tape.refused("POST", "/jobs", request, **once("ovo"))
    tape.refused("POST", "/models/network/versions/1/update", {"dataset": datasets["penguins"]})
    tape.refused("POST", "/models/ovo/versions/1/evaluate", {"dataset": datasets["penguins"]})

    for change in (
        {"model": "absent"},
        {"version": 9},
        {"rows": None},
        {"rows": [{"width": 1}]},
        {"rows": [[1, 2]]},
        {"rows": [[1, "tall", 3]]},
        {"outputs": ["probability"]},
        {"outputs": ["absent"]},
        {"threshold": 0.5},
        {"keep": ["absent"]},
    ):
        request = {"model": "sigmoid", "rows": [[1, 2, 3]]} | change
        tape.refused("POST", "/predict", request, about=str(change))
    tensor = {"name": "x", "datatype": "FP64", "shape": [2, 3], "data": [1, 2]}
    tape.refused("POST", "/v2/models/sigmoid/infer", {"inputs": [tensor]})
    tape.refused("POST", "/theory/vc-bound", {"h": 10, "m": 5})


def _make_keys(tape):
    tape.topic = "keys"
    keys = {"admin": tape.post("/keys", {"scope": "admin"}).json()["secret"]}
    admin = bearer(keys["admin"])
    for name in ("train", "predict", "revoked"):
        request = {"scope": name.replace("revoked", "train"), "name": name}
        headers = admin["headers"] | once(name)["headers"]
        made = tape.post("/keys", request, headers=headers).json()
        keys[name] = made["secret"]
    tape.call("DELETE", f"/keys/{made['id']}", **admin)
    tape.get("/keys", **admin)
    for secret in (None, "unknown", keys["revoked"], keys["predict"]):
        tape.refused("GET", "/datasets", **bearer(secret))
    return keys


def scopes(tape, openapi, keys):
    """Every route, with no key and with one of each scope. Only a GET names things that exist."""
    tape.topic = "scopes"
    routes = [(m.upper(), path) for path, methods in openapi["paths"].items() for m in methods]
    routes += [line.split() for line in CONSOLE.strip().splitlines()]
    admin = bearer(keys["admin"])
    existing = {"name": "linear", "version": "1"}
    ids = {
        kind: tape.http.get(f"/{kind}", **admin).json()["items"][-1]["id"]
        for kind in ("datasets", "jobs")
    }
    for method, route in routes:
        if method == "GET":
            path = route.format(**existing, id=ids["jobs" if "/jobs" in route else "datasets"])
        else:
            path = re.sub(r"\{\w+\}", "absent", route)
        for scope in (None, "predict", "train", "admin"):
            options = {"about": f"as {scope}", "expect": range(200, 500), "status_only": True}
            tape.call(method, path, **options, **bearer(keys.get(scope)))
    for scope in ("predict", "train"):
        cookie = {"Cookie": f"svmd_key={keys[scope]}"}
        for path in ("/console/models", "/models"):
            tape.get(path, headers=cookie, expect=None, status_only=True, about=f"cookie {scope}")


def queue(tape, datasets):
    """With no worker running: cancels one job, and leaves one of each kind queued."""
    requests = training_requests(datasets)
    cancelled = tape.post("/jobs", requests["linear"] | {"model": "cancelled"}).json()
    tape.post(f"/jobs/{cancelled['id']}/cancel")
    warm = {"model": "linear", "warm_start": 1, "cv": {"folds": 3, "grid": {"C": [0.5, 2]}}}
    tape.post("/jobs", requests["linear"] | warm, **once("queued train"))
    tape.post("/crossval", requests["sparse"] | {"cv": {"folds": 3}}, **once("queued crossval"))
    update = {"dataset": datasets["more"]}
    tape.post("/models/network-som/versions/latest/update", update, **once("queued update"))


def all_versions(http):
    return [
        version
        for model in http.get("/models").json()["items"]
        for version in http.get(f"/models/{model['name']}/versions").json()["items"]
    ]


def read_back(tape, datasets, keys, earlier_steps):
    """Everything that can be asked of the database without changing it."""
    tape.topic = "datasets"
    for dataset in tape.get("/datasets").json()["items"]:
        tape.get(f"/datasets/{dataset['id']}")
        tape.get(f"/datasets/{dataset['id']}/rows?limit=70")

    tape.topic = "jobs"
    for job in tape.get("/jobs").json()["items"]:
        tape.get(f"/jobs/{job['id']}")
    for query in ("status=queued", "status=cancelled", "model=ovo", "limit=2"):
        tape.get(f"/jobs?{query}")
    tape.refused("DELETE", f"/datasets/{datasets['more']}")

    tape.topic = "models"
    for model in tape.get("/models").json()["items"]:
        tape.get(f"/models/{model['name']}")
        tape.get(f"/models/{model['name']}/versions")
    tape.get("/models/ovo/versions/production")
    for version in all_versions(tape.http):
        _read_version(tape, version, datasets)
    tape.topic = "predictions"
    _predict_in_every_form(tape, datasets)

    tape.topic = "console"
    for model in ("grid", "auto", "one-class", "network", "sparse-centred", "libsvm-range"):
        for page in ("", "/diagnostics", "/try"):
            tape.get(f"/console/models/{model}/versions/1{page}", status_only=True)

    tape.topic = "keys"
    tape.get("/keys")
    for name, secret in keys.items():
        for path in ("/models/ovo/versions/1", "/models", "/keys"):
            tape.get(path, expect=None, status_only=True, about=f"as {name}", **bearer(secret))

    tape.topic = "retries"
    for step in earlier_steps:
        request = dict(step["request"])
        if "Idempotency-Key" in request.get("headers", {}) and step["reply"]["status"] < 300:
            tape.call(request.pop("method"), request.pop("path"), **request)


def _read_version(tape, version, datasets):
    path = path_of(version)
    tape.topic = "models"
    tape.get(path)
    tape.get(f"{path}/parameters")
    tape.topic = "diagnostics"
    tape.get(f"{path}/diagnostics", precision="estimated")
    tape.topic = "predictions"
    predict(tape, version)
    dataset = "sparse" if version["sparse"] else "more"
    dataset = "penguins" if version["target"] == "species" else dataset
    tape.post(f"{path}/evaluate", {"dataset": datasets[dataset]})

    tape.topic = "v2"
    tape.get(f"/v2{path}")
    rows = question(version)["rows"]
    types = {one["name"]: one["type"] for one in version["features"]}
    datatypes = {"category": "BYTES", "datetime": "BYTES", "boolean": "BOOL"}
    tensors = [
        {
            "name": name,
            "datatype": datatypes.get(types.get(name), "FP64"),
            "shape": [len(rows)],
            "data": [row.get(name, 0) for row in rows],
        }
        for name in dict.fromkeys(name for row in rows for name in row)
    ]
    tape.post(f"/v2{path}/infer", {"inputs": tensors})

    tape.topic = "exports"
    tape.get(f"{path}/export")
    # A later release may learn to export what this one refuses.
    if tape.http.get(f"{path}/export?format=libsvm").is_success:
        tape.get(f"{path}/export?format=libsvm")


def go_on(tape, datasets, queued):
    """With a worker: the queued jobs end, and new work builds on what was stored."""
    tape.topic = "queued"
    for job_id in queued:
        job = tape.get(f"/jobs/{job_id}{WAIT}").json()
        assert job["status"] == "succeeded", job
        if job["kind"] != "crossval":
            predict(tape, job["result"])

    tape.topic = "retraining"
    requests = training_requests(datasets)
    for model in ("ovo", "epsilon-svr", "sparse", "sparse-centred"):
        job = tape.job("/jobs", requests[model] | {"model": model, "warm_start": 1})
        predict(tape, job["result"])
    for model, dataset in (
        ("network", "extended"),
        ("network-delta", "more"),
        ("network-descent", "more"),
        ("sparse-network", "sparse"),
    ):
        job = tape.job(f"/models/{model}/versions/latest/update", {"dataset": datasets[dataset]})
        predict(tape, job["result"])
    # The numbers of deleted versions stay taken.
    for model in ("extended", "deleted"):
        tape.job("/jobs", requests["extended"] | {"model": model})
    for name, content in (
        ("european", "day;größe;zip\n03.05.2025;2,5;008\n".encode("cp1252")),
        ("sparse", "2 1:1 99:2\n"),
    ):
        made = tape.post(f"/datasets?extends={datasets[name]}", content=encode(content)).json()
        tape.get(f"/datasets/{made['id']}/rows")
    tape.call("PUT", "/models/ovo/aliases/production", {"version": 3, "if_version": 1})
    tape.call("DELETE", f"/datasets/{datasets['table']}")


def exported_files(http):
    """Yields each version's files: name, content, a request for `/predict`, and its reply."""
    for version in all_versions(http):
        stem = f"{version['model']}-{version['version']}"
        request = full_question(http, version)
        chosen = {"model": version["model"], "version": version["version"]}
        content = http.get(f"{path_of(version)}/export").raise_for_status().content
        yield f"{stem}.svmd", content, request, _answer(http, chosen | request)

        bundle = http.get(f"{path_of(version)}/export?format=libsvm")
        if bundle.is_success:
            imported = http.post(f"/models/{stem}.libsvm/import", content=bundle.content)
            imported = imported.raise_for_status().json()
            request = full_question(http, imported)
            if imported["sparse"] and not version["sparse"]:
                request["rows"] = [
                    {str(index): float(cell or 0) for index, cell in enumerate(row.values(), 1)}
                    for row in question(version)["rows"]
                ]
            suffix = "zip" if bundle.headers["content-type"] == "application/zip" else "model"
            reply = _answer(http, request | {"model": imported["model"]})
            yield f"{stem}.{suffix}", bundle.content, request, reply


def _answer(http, request):
    """Without the model's name and number, which belong to the server that has it."""
    reply = http.post("/predict", json=request).raise_for_status().json()
    return {name: value for name, value in reply.items() if name not in ("model", "version")}
