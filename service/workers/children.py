"""Child processes that cannot outlive their parent.

The parent holds the child's standard input. However the parent ends, the child reads end-of-file.
"""

import gc
import logging
import subprocess
import sys
from contextlib import suppress

from service.settings import Settings


def start_child(module: str, settings: Settings, *, replies: bool) -> "subprocess.Popen[str]":
    """Run the module's `main`, which must call `resume_collection` once it has started up."""
    process = subprocess.Popen(
        # -P keeps the current directory, which may have its own `service`, off the import path.
        [sys.executable, "-P", "-c", f"import gc; gc.disable(); import {module} as m; m.main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if replies else None,
        encoding="utf-8",
        # Ctrl-C reaches the parent alone, which then stops its children in order.
        start_new_session=True,
    )
    # Not as arguments, where every user could read the database's password.
    send_line(process, settings.model_dump_json())
    return process


def send_line(process: "subprocess.Popen[str]", line: str) -> None:
    """Does nothing if the child has died, which its owner learns by other means."""
    assert process.stdin is not None
    with suppress(BrokenPipeError):
        process.stdin.write(line + "\n")
        process.stdin.flush()


def hang_up(process: "subprocess.Popen[str]") -> None:
    assert process.stdin is not None
    with suppress(BrokenPipeError):
        process.stdin.close()


def settings_from_parent() -> Settings:
    return Settings.model_validate_json(sys.stdin.readline())


def resume_collection() -> None:
    """Collecting garbage is a quarter of a start's cost, and what a start makes lives for good."""
    gc.freeze()
    gc.enable()


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s")
