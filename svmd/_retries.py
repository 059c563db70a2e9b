"""Whether a request that failed is sent again, and after how long."""

import random
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

DEFAULT_RETRIES = 6

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8.0
_MOST_SECONDS_PAUSED = 60.0
_TEMPORARY_STATUSES = (429, 502, 503, 504)


class Retries:
    """The retries of one request.

    A request is `repeatable` if sending it twice has the same effect and reply as sending it once.
    Any other request is sent again only if the server cannot have acted on it.
    """

    def __init__(self, most: int, *, repeatable: bool, deadline: float) -> None:
        self._left = most
        self._repeatable = repeatable
        self._deadline = deadline
        self._backoff = _FIRST_PAUSE_SECONDS
        self._paused = 0.0

    def after_error(self, error: httpx.RequestError, *, was_up: bool) -> bool:
        """Pause and return True if another try may help after this network error."""
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            # A server that answered before may be restarting. Otherwise it is probably not running.
            return was_up and self._pause()
        # A timeout is not retried, because it is the caller's own limit on waiting.
        broken = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)
        return broken and self._repeatable and self._pause()

    def after_reply(self, response: httpx.Response) -> bool:
        """Pause and return True if another try may help after this error reply."""
        status = response.status_code
        # Only a 429 proves that nothing was done. A 503 may follow an unconfirmed commit.
        safe = self._repeatable or status == 429
        return safe and status in _TEMPORARY_STATUSES and self._pause(retry_after(response) or 0)

    def _pause(self, at_least: float = 0) -> bool:
        # The pause is random, so that clients that failed together do not retry together.
        seconds = at_least + self._backoff * random.uniform(0.5, 1)
        allowed = min(_MOST_SECONDS_PAUSED - self._paused, self._deadline - time.monotonic())
        if self._left <= 0 or seconds > allowed:
            return False
        time.sleep(seconds)
        self._left -= 1
        self._paused += seconds
        self._backoff = min(2 * self._backoff, _LONGEST_PAUSE_SECONDS)
        return True


def retry_after(response: httpx.Response) -> float | None:
    """Return the Retry-After header in seconds. The header holds either seconds or a date."""
    text = response.headers.get("Retry-After", "")
    if text.isdecimal():
        return float(text)
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
