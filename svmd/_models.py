"""`Client.models`. A `version` is a number, an alias or "latest"."""

from collections.abc import Iterator

from svmd._connection import Connection, route
from svmd._datasets import dataset_id
from svmd.results import Alias, Dataset, Evaluation, Model, Parameters, Version


class Models:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self) -> Iterator[Model]:
        """In order of name."""
        return self._connection.items(Model, "/models")

    def get(self, model: str) -> Model:
        return self._connection.fetch(Model, "GET", route("models", model))

    def delete(self, model: str) -> None:
        """Delete every version. Refused while the model has an alias."""
        self._connection.send("DELETE", route("models", model))

    def versions(self, model: str) -> Iterator[Version]:
        """Oldest first."""
        return self._connection.items(Version, route("models", model, "versions"))

    def version(self, model: str, version: int | str = "latest") -> Version:
        return self._connection.fetch(Version, "GET", route("models", model, "versions", version))

    def delete_version(self, model: str, version: int | str) -> None:
        """Refused while an alias points at the version. Its number is never used again."""
        self._connection.send("DELETE", route("models", model, "versions", version))

    def parameters(self, model: str, version: int | str = "latest") -> Parameters:
        """The preprocessing, support vectors and coefficients."""
        path = route("models", model, "versions", version, "parameters")
        return self._connection.fetch(Parameters, "GET", path)

    def evaluate(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        version: int | str = "latest",
        threshold: float | None = None,
    ) -> Evaluation:
        """Score a version on a dataset that has its target column."""
        path = route("models", model, "versions", version, "evaluate")
        body = {"dataset": dataset_id(dataset), "threshold": threshold}
        return self._connection.fetch(Evaluation, "POST", path, body=body)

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

        Unless forced, an unconverged version is refused, as is one of another task or features.
        """
        path = route("models", model, "aliases", alias)
        body = {"version": version, "if_version": if_version, "force": force}
        return self._connection.fetch(Alias, "PUT", path, body=body)

    def delete_alias(self, model: str, alias: str, *, if_version: int | None = None) -> None:
        path = route("models", model, "aliases", alias)
        self._connection.send("DELETE", path, query={"if_version": if_version})
