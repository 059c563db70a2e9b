"""Requests to one server: replies become typed results, and failures the client's errors."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import IO, Any, Generic, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from svmd._errors import APIError, SvmdError, TransportError
from svmd._proxies import proxy_for, transport_for
from svmd._retries import Retries, retry_after
from svmd.results import Failure

T = TypeVar("T")

_CONNECT_SECONDS = 10.0
_LARGEST_PAGE = 1000


class _Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


class Connection:
    """An HTTP connection to one server. It leaves None values out of a `query` and a `body`."""

    def __init__(self, url: str, key: str | None, timeout: float | None, retries: int) -> None:
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            raise SvmdError("The key has spaces or unusual characters; check SVMD_KEY.")
        base_url = _parse_url(url)
        self.url = str(base_url.copy_with(userinfo=b"")).rstrip("/")
        self._timeout = timeout
        self._retries = retries
        self._was_up = False
        self._proxied = proxy_for(base_url) is not None
        self._http = httpx.Client(
            base_url=base_url,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            transport=transport_for(base_url),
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
        files: Mapping[str, bytes] | None = None,
        accept: str | None = None,
        idempotency_key: str | None = None,
        safe: bool = False,
        retry_until: float = math.inf,
        stream: bool = False,
    ) -> httpx.Response:
        """Send a request, with retries, and return a successful response or raise.

        `safe` says that a request other than a GET may be repeated.
        No retry starts after `retry_until`, on the monotonic clock.
        """
        params = _given(query or {})
        headers = {
            "Accept": accept,
            "Content-Type": None if body is None else "application/json",
            "Idempotency-Key": idempotency_key,
        }
        # The server holds its answer back for up to `wait` seconds.
        seconds = self._timeout and self._timeout + params.get("wait", 0)
        request = self._http.build_request(
            method,
            path,
            params=params,
            content=content if body is None else encode_json(body),
            files=files,
            headers=_given(headers),
            timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
        )
        retries = Retries(self._retries, repeatable=safe or method == "GET", deadline=retry_until)
        while True:
            try:
                response = self._http.send(request, stream=stream)
                if not response.is_success:
                    response.read()
            except httpx.RequestError as error:
                if retries.after_error(error, was_up=self._was_up):
                    continue
                self._was_up = False
                raise self._no_answer(error) from error
            self._was_up = True
            if response.is_success:
                return response
            if not retries.after_reply(response):
                raise self._refusal(response)

    def download(self, path: str, query: Mapping[str, Any], file: IO[bytes]) -> None:
        with closing(self.send("GET", path, query=query, stream=True)) as response:
            try:
                for chunk in response.iter_bytes():
                    file.write(chunk)
            except httpx.RequestError as error:
                raise self._no_answer(error) from error

    def fetch(self, result: type[T], method: str, path: str, **request: Any) -> T:
        return self.read(result, self.send(method, path, **request))

    def create(self, result: type[T], path: str, idempotency_key: str | None, **request: Any) -> T:
        """POST with an idempotency key, so that a retry does not create a second resource."""
        key = uuid4().hex if idempotency_key is None else idempotency_key
        return self.fetch(result, "POST", path, idempotency_key=key, safe=True, **request)

    def read(self, result: type[T], response: httpx.Response) -> T:
        with self.expecting_svmd():
            reply: T = _adapter(result).validate_json(response.content)  # type: ignore[arg-type]
        return reply

    @contextmanager
    def expecting_svmd(self) -> Iterator[None]:
        """Raise a TransportError if the block finds a reply with missing or malformed parts."""
        try:
            yield
        except (KeyError, ValueError) as error:
            raise TransportError(
                f"The answer from {self.url} is not one of svmd's; check SVMD_URL."
            ) from error

    def items(self, item: type[T], path: str, **query: Any) -> Iterator[T]:
        """Every item of a list, fetched a page at a time as it is needed."""
        # The first page is small, since many callers want only the first few items.
        query |= {"limit": 100}
        while True:
            page = self.fetch(_Page[item], "GET", path, query=query)  # type: ignore[valid-type]
            yield from page.items
            if page.next is None:
                return
            query |= {"limit": _LARGEST_PAGE, "cursor": page.next}

    def _no_answer(self, error: httpx.RequestError) -> TransportError:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            if self._proxied:
                return TransportError(
                    f"Cannot reach {self.url} through the proxy ({error}); check the proxy, "
                    "or add the host to NO_PROXY."
                )
            return TransportError(
                f"Cannot reach {self.url} ({error}); start `svmd serve`, or set SVMD_URL."
            )
        reason = str(error).rstrip(".") or type(error).__name__
        return TransportError(f"No answer came from {self.url} ({reason}).")

    def _refusal(self, response: httpx.Response) -> APIError:
        status = response.status_code
        try:
            problem = Failure.model_validate_json(response.content)
            code, detail = problem.code, self._explained(problem)
            place = problem.model_dump(include={"row", "line", "column"})
        except ValidationError:
            code, detail = None, f"{self.url} answered {status} {response.reason_phrase}."
            place = {}
        request_id = response.headers.get("X-Request-Id")
        return APIError(status, code, detail, request_id, retry_after(response), **place)

    def _explained(self, problem: Failure) -> str:
        """Add advice about SVMD_KEY, since the server's own advice is about HTTP headers."""
        if problem.code == "unauthenticated" and "Authorization" not in self._http.headers:
            return f"{self.url} needs a key; set SVMD_KEY to one made by `svmd keys create`."
        if problem.code in ("unauthenticated", "insufficient_scope"):
            return f"{problem.detail.rstrip('.')} (set SVMD_KEY; `svmd keys create` makes keys)."
        return problem.detail


def route(*segments: str | int) -> str:
    """Join segments into a URL path, and refuse any that would lead to another route."""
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


def encode_json(body: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(_given(body), allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError as error:
        raise SvmdError("NaN and infinity cannot be sent as options; leave them out.") from error
    return text.encode()


def _plain(value: Any) -> Any:
    """Convert NumPy's arrays and scalars for JSON, without importing NumPy."""
    if not hasattr(value, "tolist"):
        raise SvmdError(f"A {type(value).__name__} cannot be sent; use plain lists and dicts.")
    return value.tolist()


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@cache
def _adapter(result: Any) -> TypeAdapter[Any]:
    return TypeAdapter(result)
