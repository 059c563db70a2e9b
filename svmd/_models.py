"""`Client.models`. A `version` is a number, an alias or "latest"."""

from collections.abc import Iterator, Mapping, Sequence
from email.message import Message
from pathlib import Path

from svmd._connection import Connection, route
from svmd._datasets import dataset_id
from svmd._errors import SvmdError
from svmd._files import File, file_body
from svmd._installation import require_full
from svmd._tables import Rows
from svmd._tags import TagFilter, tag_query
from svmd.results import (
    Alias,
    Comparison,
    Dataset,
    Diagnostics,
    Drift,
    Evaluation,
    Model,
    ModelFile,
    NewReference,
    Parameters,
    RecordedMove,
    Version,
)


class Models:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, *, q: str | None = None, tags: TagFilter | None = None) -> Iterator[Model]:
        """List the models in order of name; of those, the ones with `q`'s words and the `tags`."""
        return self._connection.items(Model, "/models", q=q, tag=tag_query(tags))

    def get(self, model: str) -> Model:
        return self._connection.fetch(Model, "GET", route("models", model))

    def delete(self, model: str) -> None:
        """Delete every version. Refused while the model has an alias."""
        self._connection.send("DELETE", route("models", model))

    def annotate(
        self,
        model: str,
        *,
        description: str | None = None,
        tags: Mapping[str, str | None] | None = None,
    ) -> Model:
        """Set the description, and add tags. An empty description or a tag of None is removed."""
        body = {"description": description, "tags": tags and dict(tags)}
        return self._connection.fetch(Model, "PATCH", route("models", model), body=body, safe=True)

    def annotate_version(
        self,
        model: str,
        version: int | str = "latest",
        *,
        description: str | None = None,
        tags: Mapping[str, str | None] | None = None,
    ) -> Version:
        """As `annotate`, for one version."""
        path = route("models", model, "versions", version)
        body = {"description": description, "tags": tags and dict(tags)}
        return self._connection.fetch(Version, "PATCH", path, body=body, safe=True)

    def versions(
        self, model: str, *, q: str | None = None, tags: TagFilter | None = None
    ) -> Iterator[Version]:
        """List a model's versions, oldest first, filtered as in `list`."""
        path = route("models", model, "versions")
        return self._connection.items(Version, path, q=q, tag=tag_query(tags))

    def version(self, model: str, version: int | str = "latest") -> Version:
        return self._connection.fetch(Version, "GET", route("models", model, "versions", version))

    def delete_version(self, model: str, version: int | str) -> None:
        """Delete a version, unless an alias points at it. Its number is never used again."""
        self._connection.send("DELETE", route("models", model, "versions", version))

    def parameters(self, model: str, version: int | str = "latest") -> Parameters:
        """Return a version's preprocessing, support vectors and coefficients."""
        path = route("models", model, "versions", version, "parameters")
        return self._connection.fetch(Parameters, "GET", path)

    def diagnostics(
        self,
        model: str,
        version: int | str = "latest",
        *,
        delta: float | None = None,
        top: int | None = None,
    ) -> Diagnostics:
        """Margins, bounds that hold with probability 1 − `delta`, and the `top` worst rows."""
        path = route("models", model, "versions", version, "diagnostics")
        return self._connection.fetch(Diagnostics, "GET", path, query={"delta": delta, "top": top})

    def evaluate(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        version: int | str = "latest",
        threshold: float | None = None,
        idempotency_key: str | None = None,
    ) -> Evaluation:
        """Score a version on a dataset that has its target column. The server keeps the result."""
        path = route("models", model, "versions", version, "evaluate")
        body = {"dataset": dataset_id(dataset), "threshold": threshold}
        return self._connection.create(Evaluation, path, idempotency_key, body=body)

    def evaluations(self, model: str, version: int | str = "latest") -> Iterator[Evaluation]:
        """List a version's stored evaluations, newest first."""
        path = route("models", model, "versions", version, "evaluations")
        return self._connection.items(Evaluation, path)

    def compare(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        versions: Sequence[int | str] = ("production", "latest"),
        metric: str | None = None,
    ) -> Comparison:
        """Score two versions on the same rows, and learn whether one is better beyond luck."""
        body = {"dataset": dataset_id(dataset), "versions": versions, "metric": metric}
        path = route("models", model, "compare")
        return self._connection.fetch(Comparison, "POST", path, body=body, safe=True)

    def answering(self, model: str) -> int:
        """The version that predicts when none is named: that of `production`, else the latest."""
        found = self.get(model)
        return found.aliases.get("production", found.latest_version)

    def drift(
        self,
        model: str,
        dataset: Dataset | str | None = None,
        *,
        version: int | str | None = None,
        hours: int | None = None,
    ) -> Drift:
        """Hold a dataset, or else the last `hours` (24) of traffic, against a version's reference.

        By default the version is the one that answers.
        """
        if dataset is not None and hours is not None:
            raise SvmdError("`hours` is for traffic; leave out either it or `dataset`.")
        path = route("models", model, "versions", version or self.answering(model), "drift")
        if dataset is None:
            return self._connection.fetch(Drift, "GET", path, query={"hours": hours})
        body = {"dataset": dataset_id(dataset)}
        return self._connection.fetch(Drift, "POST", path, body=body, safe=True)

    def set_drift_reference(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        version: int | str | None = None,
        held_out: bool = False,
    ) -> NewReference:
        """Measure a version's drift against these rows from now on. An imported one has no others.

        Say `held_out` if training saw none of them: drift of the predictions then shows sooner.
        By default the version is the one that answers, as in `drift`.
        """
        version = version or self.answering(model)
        path = route("models", model, "versions", version, "drift", "reference")
        body = {"dataset": dataset_id(dataset), "held_out": held_out}
        return self._connection.fetch(NewReference, "PUT", path, body=body)

    def export(
        self, model: str, version: int | str = "latest", *, format: str = "svmd"
    ) -> ModelFile:
        """Download a version in the format `svmd`, which loses nothing, `onnx` or `libsvm`.

        `libsvm` may be a model file alone, which has no column names and fills no gaps.
        `libsvm_zip` is always a zip, and so imports again with the same answers.
        """
        path = route("models", model, "versions", version, "export")
        response = self._connection.send("GET", path, query={"format": format})
        headers = Message()
        with self._connection.expecting_svmd():
            headers["Content-Disposition"] = response.headers["Content-Disposition"]
        # Drop any folders from the name, so that a reply cannot choose where `save` writes.
        return ModelFile(name=Path(headers.get_filename("")).name, content=response.content)

    def import_(
        self,
        model: str,
        file: File | ModelFile,
        *,
        range: File | None = None,
        idempotency_key: str | None = None,
    ) -> Version:
        """Store an export or a LIBSVM model file as a new version. `range` is svm-scale's."""
        files = {"file": file.content if isinstance(file, ModelFile) else _content(file)}
        if range is not None:
            files["range"] = _content(range)
        path = route("models", model, "import")
        return self._connection.create(Version, path, idempotency_key, files=files)

    def import_sklearn(
        self,
        model: str,
        fitted: object,
        sample: Rows | Sequence[str] | None = None,
        *,
        target: str | None = None,
        columns: Sequence[str] | None = None,
        idempotency_key: str | None = None,
    ) -> Version:
        """Store a fitted scikit-learn SVM, pipeline or search as a new version.

        It is converted in this process, and refused by name if a step cannot be reproduced. On
        `sample`, rows as `fitted.predict` takes them, both must first give the same answers;
        they are not sent. `target` is the column of labels in datasets, by default "label".
        `columns` names the inputs of a model that was not fitted on a frame.
        """
        require_full("`import_sklearn`")
        # svmd-client lacks what this module needs, and `import svmd` is much quicker without it.
        from svmd._from_sklearn.conversion import svmd_file

        file = ModelFile(name=model, content=svmd_file(model, fitted, sample, columns, target))
        return self.import_(model, file, idempotency_key=idempotency_key)

    def set_alias(
        self,
        model: str,
        alias: str,
        version: int,
        *,
        if_version: int | None = None,
        force: bool = False,
    ) -> Alias:
        """Point an alias at a version, provided that it is now at `if_version`, if given.

        Unless forced, an unconverged version is refused, as is one that would break callers.
        """
        path = route("models", model, "aliases", alias)
        body = {"version": version, "if_version": if_version, "force": force}
        return self._connection.fetch(Alias, "PUT", path, body=body)

    def delete_alias(self, model: str, alias: str, *, if_version: int | None = None) -> None:
        path = route("models", model, "aliases", alias)
        self._connection.send("DELETE", path, query={"if_version": if_version})

    def history(self, model: str, alias: str = "production") -> Iterator[RecordedMove]:
        """List the moves of an alias, newest first."""
        path = route("models", model, "aliases", alias, "history")
        return self._connection.items(RecordedMove, path)

    def rollback(
        self, model: str, alias: str = "production", *, if_version: int | None = None
    ) -> Alias:
        """Undo an alias's last move. That is a move too, so a second call undoes the first."""
        path = route("models", model, "aliases", alias, "rollback")
        return self._connection.fetch(Alias, "POST", path, body={"if_version": if_version})


def text_columns(version: Version, others: Sequence[str] = ()) -> list[str]:
    """The columns to upload as text, so that a value such as 007 is not read as a number.

    They are the version's categories, and those `others` that are not features.
    """
    if version.sparse:
        return []
    types = dict.fromkeys(others, "category") | {f.name: f.type for f in version.features}
    return [name for name, kind in types.items() if kind == "category"]


def _content(file: File) -> bytes:
    with file_body(file) as body:
        return b"".join(body)
