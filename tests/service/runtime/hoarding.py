"""Work for a reader process, which must be able to import it."""

import os
import time


def hoard(database, settings, n_bytes, seconds):
    held = b"0" * n_bytes
    time.sleep(seconds)
    del held
    return os.getpid(), os.nice(0)
