"""Model, range and svmd files, round-tripped and damaged: a working version or a 4xx."""

import gzip
import io
import pickle
import random
import zipfile
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import orjson
import pytest
from scipy.sparse import csr_array

from service.errors import status_of
from svmd_core.archive import Archive, pack_matrix
from svmd_core.containers import write_zip
from svmd_core.errors import ProblemError
from svmd_core.exchange.formats import import_model
from svmd_core.exchange.libsvm.bundle import pack_libsvm
from svmd_core.exchange.libsvm.model_file import read_model_file, write_model_file
from svmd_core.exchange.libsvm.range_file import Affine, read_range_file, write_range_file
from svmd_core.exchange.libsvm.to_libsvm import to_libsvm
from svmd_core.exchange.svmd_file import write_svmd_file
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.limits import Limits
from svmd_core.pipeline.rows import read_rows
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.versions.description import Version
from tests.conftest import FORMAT_1
from tests.service.libsvm_tools import unzipped

LIMITS = Limits(max_body_bytes=2**20, max_dense_cells=10**5)
MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 3
rho 0.1 -0.2 0.3
label 2 3 1
probA -1 -2 -3
probB 0.1 0 -0.1
nr_sv 1 1 1
SV
1 0.5 1:1 4:2 \n-1 0.25 2:1 \n-0.5 -0.25 1:-1 2:0.125 \n"""
RANGE = "y\n0 1\n5 25\nx\n-1 1\n1 0 10\n2 -4 4\n4 3 3\n"
ODD_TOKENS = [
    *("", "0", "-1", "2", "1e308", "-1e308", "1e-320", "1e999", "nan", "inf", "1_0", "٣", "0x10"),
    *("2147483647", "2147483648", "9" * 5000, "1:", ":1", "1:2:3", "2000000000:1", "1:1e308"),
    *("\n", "\0", "\x1c", "\u2003", "SV", "x", "y", "rbf", "linear", "one_class", "nu_svr"),
]
ODD_VALUES = [None, True, 0, 1, -1, 2, 0.5, 1.0, 2**62, 1e308, "", "ovr", "1", [], [1], [[]], {}]


def read(file, ranges=None):
    file, ranges = (part.encode() if isinstance(part, str) else part for part in (file, ranges))
    imported = import_model(file, ranges, LIMITS)
    now = datetime.now(UTC)
    return Version(
        model="m", version=1, created_at=now, **dict(imported.content)
    ), imported.pipeline


def refusal(*files):
    with pytest.raises(ProblemError) as caught:
        read(*files)
    return f"{caught.value.code}: {caught.value.detail}"


def outcome(*files):
    """Import, and then do all that the routes do with a version."""
    try:
        version, pipeline = read(*files)
    except ProblemError as error:
        assert 400 <= status_of(error) < 500
        return "refused"
    version = Version.model_validate(orjson.loads(orjson.dumps(version.model_dump(mode="json"))))
    pipeline = load_pipeline(dump_pipeline(pipeline))
    describe_parameters(version, pipeline).model_dump_json()
    rows = [dict.fromkeys(pipeline.schema.names, cell) for cell in (None, 1, 0, 1, 0)]
    # Overflow is a refusal or a saturated probability; only the tests make its warning an error.
    with suppress(ProblemError), np.errstate(over="ignore"):
        decision = pipeline.decision(read_rows(pipeline.encoder, rows, None, ()))
        assert len(pipeline.target.labels(pipeline.predict(decision))) == len(rows)
        assert np.isfinite(pipeline.model.probability(decision)).all()
    with suppress(ProblemError):
        pack_libsvm("m", to_libsvm(version, pipeline, LIMITS))
    return "imported"


def random_model(rng):
    kind = rng.choice(["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"])
    n_classes = rng.randint(2, 5) if kind.endswith("svc") else 2
    sizes = [rng.randint(1, 3) for _ in range(n_classes)]

    def reals(count=n_classes * (n_classes - 1) // 2):
        return " ".join(str(rng.gauss(0, 1)) for _ in range(count))

    kernel = rng.choice(["linear", "rbf", "sigmoid", "polynomial"])
    lines = [f"svm_type {kind}", f"kernel_type {kernel}", "degree 2", "gamma 0.1", "coef0 -0.5"]
    lines += [f"nr_class {n_classes}", f"total_sv {sum(sizes)}", f"rho {reals()}"]
    if kind.endswith("svc"):
        lines += [f"label {' '.join(map(str, rng.sample(range(-9, 9), n_classes)))}"]
        lines += [f"nr_sv {' '.join(map(str, sizes))}"]
        lines += [f"probA {reals()}", f"probB {reals()}"] * rng.randint(0, 1)
    lines.append("SV")
    for place in np.repeat(range(n_classes), sizes):
        signs = [1 if other > place else -1 for other in range(n_classes) if other != place]
        indices = sorted(rng.sample([0, 1, 2, 30, 2**31 - 1], rng.randint(0, 4)))
        pairs = [f"{index}:{reals(1)}" for index in indices]
        lines.append(" ".join([*(str(sign * rng.random()) for sign in signs), *pairs]))
    return "\n".join(lines).encode()


def test_a_model_file_comes_back_exactly():
    rng = random.Random(0)
    for _ in range(60):
        model = random_model(rng)
        version, pipeline = read(model)
        exported = pack_libsvm("m", to_libsvm(version, pipeline, LIMITS)).content
        assert exported == write_model_file(read_model_file(model, LIMITS))
        assert [line.strip() for line in exported.partition(b"SV\n")[2].splitlines()] == (
            model.partition(b"SV\n")[2].splitlines()
        )
        stored = dump_pipeline(pipeline)
        copy, copied = read(write_svmd_file(version, stored))
        assert describe_parameters(copy, copied) == describe_parameters(version, pipeline)


def test_a_range_file_comes_back():
    rng = np.random.default_rng(0)
    factors = 10 ** rng.uniform(-30, 30, 200) * (rng.random(200) < 0.9)
    centers = rng.normal(0, 100, 200) * (rng.random(200) < 0.5) / np.where(factors, factors, np.inf)
    written = dict(enumerate(map(Affine, centers.tolist(), factors.tolist())))
    found = read_range_file(write_range_file(written)).features
    expected = np.c_[centers, factors]
    assert np.array([found[at] for at in written]) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("old", "new", "mentions"),
    [
        ("svm_type c_svc", "solver_type L2R_LR", ["line 1", "LIBLINEAR"]),
        ("svm_type c_svc", "1 1:0.5", ["line 1", "'1'"]),
        ("polynomial", "precomputed", ["line 2", "'precomputed'"]),
        ("degree 2", "degree 0", ["line 3", "`degree`"]),
        ("gamma 0.5", "gamma -1", ["line 4", "`gamma`"]),
        ("gamma 0.5\n", "", ["line 12", "without `gamma`"]),
        ("nr_class 3", "nr_class 1", ["line 6"]),
        ("nr_class 3", "nr_class 2000000000", ["limit_exceeded", "256"]),
        ("0.1 -0.2 0.3", "0.1 nan 0.3", ["line 8", "'nan'"]),
        ("0.1 -0.2 0.3", "0.1", ["line 8", "needs 3"]),
        ("label 2 3 1", "label 2 3 2", ["line 9", "twice"]),
        ("probB 0.1 0 -0.1\n", "", ["without `probB`"]),
        ("nr_sv 1 1 1", "nr_sv 1 1 2", ["line 12", "adds up to 4"]),
        ("1:1 4:2", "4:1 1:2", ["line 14", "ascend"]),
        ("4:2", "4:1e999", ["line 14", "'1e999'"]),
        ("4:2", "4000000000:2", ["line 14", "2147483647"]),
        ("-1 0.25 2:1", "-1 2:1", ["line 15", "'2:1'"]),
        ("2:1 ", "2:1,5 ", ["line 15", "'1,5'"]),
        ("0.125 \n", "0.125 \n1 1\n", ["line 17", "one more"]),
    ],
)
def test_a_faulty_model_file_is_refused_with_its_line(old, new, mentions):
    detail = refusal(MODEL.replace(old, new))
    assert all(mention in detail for mention in mentions), detail


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("x", "z", 4),
        ("-1 1", "1 -1", 5),
        ("0 10", "0", 6),
        ("2 -4", "1 -4", 7),
        ("3 3", "0 1e-320", 8),
    ],
)
def test_a_faulty_range_file_is_refused_with_its_line(old, new, line):
    assert f"range file cannot be read at line {line}:" in refusal(MODEL, RANGE.replace(old, new))


def test_a_model_file_cut_anywhere_is_refused():
    for end in range(len(MODEL)):
        assert "cannot be read at line" in refusal(MODEL[:end])


def test_nothing_is_allocated_by_a_stated_count_or_index():
    many = MODEL.replace("total_sv 3", "total_sv 2000000002").replace("1 1 1", "2000000000 1 1")
    assert "support vector 4 of 2000000002" in refusal(many)
    version, _ = read(MODEL.replace("4:2", "2000000000:2"), "x\n0 1\n2000000001 0 1\n")
    assert [feature.name for feature in version.features] == ["1", "2", "2000000000", "2000000001"]
    wide = " ".join(f"{index}:1" for index in range(1000))
    header = "svm_type nu_svr\nkernel_type linear\nnr_class 2\ntotal_sv 200\nrho 0\nSV\n"
    assert "SVMD_MAX_DENSE_CELLS" in refusal(f"{header}1 {wide}\n" + "1\n" * 199)


def mutated(rng, text):
    tokens = text.replace("\n", " \n ").split(" ")
    at = rng.choice([at for at, token in enumerate(tokens) if token])
    tokens[at : at + rng.choice([0, 1, 1, 1])] = [rng.choice(ODD_TOKENS)]
    return " ".join(tokens)


def test_mutated_model_and_range_files():
    rng, outcomes = random.Random(0), Counter()
    for _ in range(400):
        model = random_model(rng).decode()
        outcomes[outcome(mutated(rng, model))] += 1
        outcomes[outcome(model, mutated(rng, RANGE + "0 0 1\n"))] += 1
    assert min(outcomes["imported"], outcomes["refused"]) > 40, outcomes


def svmd_files():
    """Of a LIBSVM model, and of what the first release stored."""
    version, pipeline = read(MODEL, RANGE)
    yield write_svmd_file(version, dump_pipeline(pipeline))
    for name, kind in (("table", "c_svc"), ("sparse", "epsilon_svr")):
        stored = (FORMAT_1 / f"{name}.model.npz").read_bytes()
        learner = {"type": kind, "kernel": Archive.from_bytes(stored).manifest["kernel"]}
        fields = version.model_dump() | load_pipeline(stored).facts() | {"learner": learner}
        yield write_svmd_file(Version.model_validate(fields), stored)
        yield write_svmd_file(Version.model_validate(fields), dump_pipeline(load_pipeline(stored)))


def places(value):
    """Every (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def odd_array(rng, array):
    changed = array.copy()
    if changed.size:
        odd = [-1, 0, 3, 2**31 - 1, *([np.nan, np.inf, 0.5, 1e308] * (array.dtype.kind == "f"))]
        changed.flat[rng.randrange(changed.size)] = rng.choice(odd)
    reshaped = [array[1:], array[None], array[::-1], np.array(1), np.empty((10**12, 0))]
    retyped = [np.ones(array.shape, dtype) for dtype in ("f4", "f8", ">i8", "i8", "u8", "?", "U1")]
    return rng.choice([changed] * 8 + reshaped + retyped)


def test_mutated_svmd_files():
    rng, outcomes = random.Random(0), Counter()
    for file in svmd_files():
        assert outcome(file) == "imported"
        members = unzipped(file)
        for _ in range(100):
            document = orjson.loads(members["svmd.json"])
            archive = Archive.from_bytes(members["pipeline.npz"])
            if part := rng.choice([document, archive.manifest, archive.manifest, None, None]):
                container, key = rng.choice(list(places(part)))
                container[key] = rng.choice(ODD_VALUES)
            else:
                name = rng.choice(list(archive.arrays))
                archive.arrays[name] = odd_array(rng, archive.arrays[name])
            changed = {"svmd.json": orjson.dumps(document), "pipeline.npz": archive.to_bytes()}
            outcomes[outcome(write_zip(changed))] += 1
        for _ in range(40):
            at = rng.randrange(len(file))
            outcomes[outcome(file[:at] + rng.randbytes(1) + file[at + 1 :])] += 1
            assert outcome(file[:at]) == "refused"
    assert min(outcomes["imported"], outcomes["refused"]) > 40, outcomes


@pytest.fixture
def members():
    return unzipped(next(svmd_files()))


def test_a_format_from_the_future_is_refused(members):
    archive = Archive.from_bytes(members["pipeline.npz"])
    newer = Archive(archive.manifest | {"format": 99}, {}).to_bytes()
    for change in ({"svmd.json": b'{"format": 99}'}, {"pipeline.npz": newer}):
        detail = refusal(write_zip(members | change))
        assert "unsupported_storage_format" in detail and "format 99" in detail


@pytest.mark.parametrize("name", ["model/machines.support", "model/support_vectors.indices"])
@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_out_of_bounds_never_reaches_the_predictor(members, name, index):
    archive = Archive.from_bytes(members["pipeline.npz"])
    archive.arrays[name][0] = index
    assert "damaged" in refusal(write_zip(members | {"pipeline.npz": archive.to_bytes()}))


@pytest.mark.parametrize("index", [-1, 3])
def test_an_older_formats_column_out_of_bounds_is_refused(index):
    members = unzipped(list(svmd_files())[1])
    archive = Archive.from_bytes(members["pipeline.npz"])
    archive.arrays["encoder.source"][0] = index
    assert "damaged" in refusal(write_zip(members | {"pipeline.npz": archive.to_bytes()}))


@pytest.mark.parametrize("file", [1, 3], ids=["table", "sparse"])
def test_what_the_upgrade_of_an_older_format_drops_is_checked_first(file):
    members = unzipped(list(svmd_files())[file])
    archive = Archive.from_bytes(members["pipeline.npz"])
    one_hot = ~np.isnan(archive.arrays["encoder.category"])
    fixed = {"category": ~one_hot, "fill": one_hot | archive.manifest["sparse"]}
    for name in ("source", "category", "fill", "center", "factor"):
        array, dropped = archive.arrays[f"encoder.{name}"], fixed.get(name, one_hot)
        changes = [np.append(array, array[-1:]), array[:0]]
        changes += [np.where(dropped, 7, array)] if dropped.any() else []
        for changed in changes:
            damaged = Archive(archive.manifest, archive.arrays | {f"encoder.{name}": changed})
            assert "damaged" in refusal(write_zip(members | {"pipeline.npz": damaged.to_bytes()}))


def test_support_vectors_mean_the_same_in_either_layout():
    members = unzipped(list(svmd_files())[2])
    archive, name = Archive.from_bytes(members["pipeline.npz"]), "model/support_vectors"
    archive.arrays.update(pack_matrix(name, csr_array(archive.arrays.pop(name))))
    dense, sparse = (
        read(write_zip(members | change)) for change in ({}, {"pipeline.npz": archive.to_bytes()})
    )
    assert describe_parameters(*sparse) == describe_parameters(*dense)
    x = dense[1].model.vectors
    assert sparse[1].model.decision(x) == pytest.approx(dense[1].model.decision(x))


def test_a_feature_names_the_encoder_that_it_has():
    members = unzipped(list(svmd_files())[2])
    document = orjson.loads(members["svmd.json"])
    archive = Archive.from_bytes(members["pipeline.npz"])
    for described in (document["version"], archive.manifest["encoder"]):
        described["features"][0]["encoder"] = "log"
    changed = {"svmd.json": orjson.dumps(document), "pipeline.npz": archive.to_bytes()}
    assert "its features" in refusal(write_zip(changed))


def test_unseen_values_whose_norm_overflows_are_just_far_away():
    _, pipeline = read(MODEL.replace("polynomial", "rbf"))
    rows = [{"7": 1e100}, {"7": 1.7e308, "8": 1.7e308}]
    far, farthest = pipeline.decision(read_rows(pipeline.encoder, rows, None, ())).tolist()
    assert farthest == far


@pytest.mark.parametrize("unit", [lambda m: m["model"], lambda m: m["encoder"]["encoders"][0]])
def test_a_unit_from_a_later_release_is_refused_by_name(members, unit):
    archive = Archive.from_bytes(members["pipeline.npz"])
    unit(archive.manifest)["type"] = "novel"
    detail = refusal(write_zip(members | {"pipeline.npz": archive.to_bytes()}))
    assert "unsupported_storage_format" in detail and "'novel'" in detail


def test_nothing_is_unpickled(members, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    pickled = io.BytesIO()
    np.savez(pickled, manifest=np.array([Marker()]))
    for pipeline in (pickled.getvalue(), pickle.dumps(Marker())):
        assert "invalid_file" in refusal(write_zip(members | {"pipeline.npz": pipeline}))
    assert "invalid_file" in refusal(pickle.dumps(Marker()))
    assert not (tmp_path / "unpickled").exists()


def test_the_size_limit_applies_after_decompression(members):
    large = bytes(LIMITS.max_body_bytes + 1)
    for file in (gzip.compress(large), write_zip(members | {"pipeline.npz": large})):
        assert "body_too_large" in refusal(file)
    nested = write_zip(unzipped(members["pipeline.npz"]))
    assert "invalid_file" in refusal(write_zip(members | {"pipeline.npz": nested}))
    unbounded = io.BytesIO()
    with zipfile.ZipFile(unbounded, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("m.model", MODEL)
    assert "use deflate" in refusal(unbounded.getvalue())


def test_a_zip_for_libsvm_holds_only_what_an_export_does():
    files = {"m.model": MODEL.encode(), "labels.json": b'{"1": "z", "2": "y", "3": "x"}'}
    assert read(write_zip(files))[0].classes == ["x", "y", "z"]
    assert "'scaling.txt'" in refusal(write_zip(files | {"scaling.txt": RANGE.encode()}))
    for names in (b"[]", b'{"1": "a"}', b'{"1": "a", "2": "b", "3": 4}'):
        assert "invalid_file" in refusal(write_zip(files | {"labels.json": names}))
