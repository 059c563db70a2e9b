"""`svmd.load`, which imports the learning code only when it is called."""

from typing import TYPE_CHECKING

from svmd._files import File
from svmd._installation import require_full

if TYPE_CHECKING:
    from svmd._local_model import LocalModel


def load(file: File) -> "LocalModel":
    """Open a file from `export?format=svmd`, to predict with no server or database."""
    require_full("`svmd.load`")
    # svmd-client lacks what this module needs, and `import svmd` is much quicker without it.
    from svmd._local_model import read_local_model

    return read_local_model(file)
