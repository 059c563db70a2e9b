"""Posts events as Standard Webhooks says, on a thread of its own that holds no lock meanwhile."""

import asyncio
import base64
import hmac
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TypeVar

import httpx

from service.access.guard import is_loopback
from service.settings import Settings, webhook_keys
from service.storage.database import Database, DatabaseUnavailableError
from service.telemetry.logs import NoRepeats, fields
from service.webhooks import outbox

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())

T = TypeVar("T")

_AT_ONCE = 8
_POLL_SECONDS = 0.25
_TIMEOUT_SECONDS = 15
_CLAIM_SECONDS = _TIMEOUT_SECONDS + 5


@contextmanager
def sending(database: Database, settings: Settings) -> Iterator[None]:
    stopping = Event()
    sender = _Sender(database, settings)
    thread = Thread(target=asyncio.run, args=(sender.run(stopping),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(timeout=3)


class _Sender:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._url = database, httpx.URL(settings.webhook_url)
        self._keys = webhook_keys(settings.webhook_secret)
        self._client = httpx.AsyncClient(
            headers={"Content-Type": "application/json", "User-Agent": "svmd"},
            timeout=None,
            # A proxy would take a loopback address for its own.
            trust_env=not is_loopback(self._url.host),
        )

    async def run(self, stopping: Event) -> None:
        tasks: set[asyncio.Task[None]] = set()
        async with self._client:
            while not stopping.is_set():
                if room := _AT_ONCE - len(tasks):
                    claimed = await self._call(outbox.claim, room, _CLAIM_SECONDS) or []
                    tasks |= {asyncio.create_task(self._deliver(event)) for event in claimed}
                if tasks:
                    first = asyncio.FIRST_COMPLETED
                    _, tasks = await asyncio.wait(tasks, timeout=_POLL_SECONDS, return_when=first)
                else:
                    await asyncio.sleep(_POLL_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _deliver(self, event: outbox.Event) -> None:
        asked_seconds = 0
        try:
            reply = await self._post(event)
        except asyncio.CancelledError:
            await self._call(outbox.postpone, event, 0)
            raise
        except (httpx.HTTPError, TimeoutError) as error:
            reason = type(error).__name__  # Its text may hold the URL, and a password with it.
        else:
            if reply.is_success:
                await self._call(outbox.remove, event)
                return
            reason = f"status {reply.status_code}"
            with suppress(ValueError):
                asked_seconds = int(reply.headers.get("Retry-After", "0"))
        details = fields(event_id=event.id, attempts=event.attempts)
        logger.warning("The webhook failed: %s", reason, extra=details)
        await self._call(outbox.retry_or_give_up, event, asked_seconds)

    async def _post(self, event: outbox.Event) -> httpx.Response:
        """The reply's body is never read, so its size and pace do not matter."""
        timestamp = str(int(time.time()))
        signed = f"{event.id}.{timestamp}.{event.body}".encode()
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self._keys)
        headers = {
            "webhook-id": event.id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{digest.decode()}" for digest in digests),
        }
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            self._client.stream("POST", self._url, content=event.body, headers=headers) as reply,
        ):
            return reply

    async def _call(self, work: Callable[..., T], *arguments: object) -> T | None:
        """A failure here costs at most a second delivery, since a claim runs out by itself."""
        try:
            return await asyncio.to_thread(work, self._database, *arguments)
        except DatabaseUnavailableError as error:
            logger.warning("The database is unavailable: %s", error)
        except Exception:
            logger.exception("A background task failed")
        return None
