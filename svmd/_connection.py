"""Requests to one server: replies become typed results, and failures the client's errors."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from svmd._errors import APIError, SvmdError, TransportError
from svmd.results import Failure

T = TypeVar("T")

_CONNECT_SECONDS = 10.0
_LARGEST_PAGE = 1000


class _Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


class Connection:
    """In `query` and `body`, a value of None is left out."""

    def __init__(self, url: str, key: str | None, timeout: float | None) -> None:
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            raise SvmdError("The key has spaces or unusual characters; check SVMD_KEY.")
        base_url = _parse_url(url)
        self.url = str(base_url.copy_with(userinfo=b"")).rstrip("/")
        self._timeout = timeout
        self._http = httpx.Client(
            base_url=base_url, headers={"Authorization": f"Bearer {key}"} if key else None
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        content: Iterable[bytes] | None = None,
        idempotency_key: str | None = None,
    ) -> httpx.Response:
        params = _given(query or {})
        media_type = None if body is None else "application/json"
        # The server holds its answer back for up to `wait` seconds.
        seconds = self._timeout and self._timeout + params.get("wait", 0)
        try:
            response = self._http.request(
                method,
                path,
                params=params,
                content=content if body is None else _encode(body),
                headers=_given({"Content-Type": media_type, "Idempotency-Key": idempotency_key}),
                timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise TransportError(
                f"Cannot reach {self.url} ({error}); start `svmd serve`, or set SVMD_URL."
            ) from error
        except httpx.RequestError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise TransportError(f"No answer came from {self.url} ({reason}).") from error
        if not response.is_success:
            raise self._refusal(response)
        return response

    def fetch(self, result: type[T], method: str, path: str, **request: Any) -> T:
        response = self.send(method, path, **request)
        try:
            reply: T = _adapter(result).validate_json(response.content)  # type: ignore[arg-type]
        except ValidationError as error:
            raise TransportError(
                f"The answer from {self.url} is not one of svmd's; check SVMD_URL."
            ) from error
        return reply

    def items(self, item: type[T], path: str, **query: Any) -> Iterator[T]:
        """Every item of a list, fetched a page at a time as it is needed."""
        # Small at first, since many callers want only the first few.
        query |= {"limit": 100}
        while True:
            page = self.fetch(_Page[item], "GET", path, query=query)  # type: ignore[valid-type]
            yield from page.items
            if page.next is None:
                return
            query |= {"limit": _LARGEST_PAGE, "cursor": page.next}

    def _refusal(self, response: httpx.Response) -> APIError:
        status = response.status_code
        try:
            problem = Failure.model_validate_json(response.content)
        except ValidationError:
            return APIError(status, None, f"{self.url} answered {status} {response.reason_phrase}.")
        return APIError(status, problem.code, self._explained(problem))

    def _explained(self, problem: Failure) -> str:
        """The server's remedies speak of headers, which a user of this client never writes."""
        if problem.code == "unauthenticated" and "Authorization" not in self._http.headers:
            return f"{self.url} needs a key; set SVMD_KEY to one made by `svmd keys create`."
        if problem.code in ("unauthenticated", "insufficient_scope"):
            return f"{problem.detail.rstrip('.')} (set SVMD_KEY; `svmd keys create` makes keys)."
        return problem.detail


def route(*segments: str | int) -> str:
    """A path in which each segment stays one segment, so that no name can reach another route."""
    texts = [str(segment) for segment in segments]
    for text in texts:
        # Servers decode %2F before routing, so quoting alone would not do.
        if text in ("", ".", "..") or "/" in text:
            raise SvmdError(f"{text!r} is not a valid name or id.")
    return "/" + "/".join(quote(text, safe="") for text in texts)


def _parse_url(url: str) -> httpx.URL:
    invalid = SvmdError("The server's URL is not valid; give one such as http://127.0.0.1:8000.")
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise invalid from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise invalid
    return parsed


def _encode(body: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(_given(body), allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError as error:
        raise SvmdError("NaN and infinity cannot be sent; a missing value is None.") from error
    return text.encode()


def _plain(value: Any) -> Any:
    """NumPy's arrays and scalars, without importing it."""
    if not hasattr(value, "tolist"):
        raise SvmdError(f"A {type(value).__name__} cannot be sent; use plain lists and dicts.")
    return value.tolist()


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@cache
def _adapter(result: Any) -> TypeAdapter[Any]:
    return TypeAdapter(result)
