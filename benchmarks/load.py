"""Load from wrk, on one thread, over loopback."""

import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson

_SCRIPT = Path(__file__).with_suffix(".lua")


@dataclass(frozen=True)
class Result:
    requests: int
    seconds: float
    p50_ms: float
    p99_ms: float
    errors: int
    """Failed connections, timeouts, and replies with an error status."""
    wrong: int
    """Replies that were none of the right ones."""
    distinct: int
    """How many of the right replies were seen."""

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@dataclass(frozen=True)
class Call:
    """One request, to be sent again and again."""

    client: httpx.Client
    path: str
    body: object

    def once(self) -> bytes:
        return self.client.post(self.path, json=self.body).raise_for_status().content

    def load(self, connections: int, seconds: int, right_replies: Collection[bytes] = ()) -> Result:
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command += ["-s", str(_SCRIPT), "-H", "Content-Type: application/json"]
        if key := self.client.headers.get("Authorization"):
            command += ["-H", f"Authorization: {key}"]
        with tempfile.TemporaryDirectory() as folder:
            body, replies = Path(folder, "body"), Path(folder, "replies")
            body.write_bytes(orjson.dumps(self.body))
            command += [str(self.client.base_url.join(self.path)), "--", str(body)]
            if right_replies:
                replies.write_bytes(b"\n".join(right_replies))
                command.append(str(replies))
            printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        result = Result(**orjson.loads(printed.splitlines()[-1]))
        if not result.requests:
            raise SystemExit(f"{self.path} answered nothing in {seconds} s; run for longer.")
        return result
