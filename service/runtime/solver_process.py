"""A worker's handle on its solver process."""

import signal
import time
from queue import Empty, SimpleQueue
from threading import Thread

from service.runtime.children import kill, resident_bytes, send_line, start_child
from service.runtime.messages import Assignment, Update
from service.settings import Settings


class SolverProcess:
    """It can be assigned a job at once, and takes it up when it is warm."""

    def __init__(self, settings: Settings) -> None:
        self.warm_at: float | None = None
        """When it had loaded the solver, on the monotonic clock."""
        self._process = start_child("service.runtime.solver_main", settings, replies=True)
        self._updates: SimpleQueue[Update] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def resident_bytes(self) -> int:
        return resident_bytes(self._process)

    def assign(self, assignment: Assignment) -> None:
        send_line(self._process, assignment.model_dump_json())

    def next_update(self, timeout: float) -> Update | None:
        try:
            return self._updates.get(timeout=timeout)
        except Empty:
            return None

    def cause_of_death(self) -> str:
        status = self._process.wait()
        if status >= 0:
            return f"its solver process exited with status {status}"
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return f"its solver process was killed by signal {-status}{hint}"

    def kill(self) -> None:
        kill(self._process)

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                if self.warm_at is None:
                    self.warm_at = time.monotonic()
                elif line.endswith("\n"):
                    self._updates.put(Update.model_validate_json(line))
        self._updates.put(Update(state="dead"))
