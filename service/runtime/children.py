"""Child processes that cannot outlive their parent.

The parent holds the child's standard input. However the parent ends, the child reads end-of-file.
"""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import TypeAlias

import psutil

from service.settings import Settings
from service.telemetry.logs import configure_logging

Child: TypeAlias = "subprocess.Popen[str]"


def start_child(
    module: str,
    settings: Settings,
    *arguments: str,
    replies: bool = False,
    descriptor: int | None = None,
) -> Child:
    """Run the module's `main`, which must call `resume_collection` once it has started up.

    The child inherits `descriptor`, and finds its number in `sys.argv[1]`.
    """
    inherited = [] if descriptor is None else [descriptor]
    code = f"import gc; gc.disable(); import {module} as m; m.main()"
    process = subprocess.Popen(
        # -P keeps the current directory, which may have its own `service`, off the import path.
        [sys.executable, "-P", "-c", code, *map(str, inherited), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if replies else None,
        encoding="utf-8",
        pass_fds=inherited,
        # Ctrl-C reaches the parent alone, which then stops its children in order. Not a new
        # session: Linux shares the CPU equally between sessions, whatever their niceness.
        process_group=0,
    )
    # Not as arguments, where every user could read the database's password.
    send_line(process, settings.model_dump_json())
    return process


def send_line(process: Child, line: str) -> None:
    """Does nothing if the child has died, which its owner learns by other means."""
    assert process.stdin is not None
    with suppress(BrokenPipeError):
        process.stdin.write(line + "\n")
        process.stdin.flush()


def hang_up(process: Child) -> None:
    assert process.stdin is not None
    with suppress(BrokenPipeError):
        process.stdin.close()


def kill(process: Child) -> None:
    process.kill()
    process.wait()
    hang_up(process)


def resident_bytes(process: Child) -> int:
    try:
        return psutil.Process(process.pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def settings_from_parent() -> Settings:
    """Also sets up logging by them."""
    settings = Settings.model_validate_json(sys.stdin.readline())
    configure_logging(settings)
    return settings


def on_hang_up(act: Callable[[], object]) -> None:
    def wait() -> None:
        # Unbuffered: a daemon thread inside sys.stdin's lock would abort the interpreter's exit.
        os.read(sys.stdin.fileno(), 1)
        act()

    Thread(target=wait, daemon=True).start()


def stop_on_signals() -> Event:
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread: the handler may interrupt the main thread inside the event's lock.
        signal.signal(number, lambda *_: Thread(target=stopping.set).start())
    return stopping


def step_back(settings: Settings) -> None:
    """Give way to the API, for the CPU and when the kernel picks a process to kill for memory."""
    niceness = min(19, os.nice(0) + settings.background_niceness)
    # Linux keeps a niceness for each thread, and libraries have started some by now.
    ids = [thread.id for thread in psutil.Process().threads()] if sys.platform == "linux" else [0]
    for thread_id in ids:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread_id, niceness)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def resume_collection() -> None:
    """Collecting garbage is a quarter of a start's cost, and what a start makes lives for good."""
    gc.freeze()
    gc.enable()
