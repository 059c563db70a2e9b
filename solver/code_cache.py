"""Where the compiled loops' machine code is kept between processes.

Numba's own cache looks only at the file that defines a loop, so it misses a change to a function
inlined from another file, and it fails at import where it cannot write. Here the folder's name is
a hash of all that the code depends on, and a folder that cannot be written is still read.
"""

import contextlib
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parent
_CONTENTS = "contents.txt"
"""Lists the folder's files once every loop is in it."""
_unsaved: list[OSError] = []


def _fingerprint() -> str:
    cpu = cpu_target.target_context.codegen().magic_tuple()
    build = numba.__version__, sys.implementation.cache_tag, cpu, bool(numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(repr(build).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _is_complete(folder: Path) -> bool:
    try:
        return all((folder / name).exists() for name in (folder / _CONTENTS).read_text().split())
    except OSError:
        return False


def _is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _choose_folder() -> Path:
    """Under NUMBA_CACHE_DIR or beside the source, or else in the user's own cache."""
    roots = numba.config.CACHE_DIR or _PACKAGE / "__pycache__", user_cache_dir("numba", False)
    name = f"svmd-{_fingerprint()}"
    folders = [Path(root, name) for root in roots]
    return next((each for each in folders if _is_complete(each) or _is_writable(each)), folders[0])


FOLDER = _choose_folder()


def is_compiled() -> bool:
    """Whether `warm_up` will find every loop in the cache."""
    return _is_complete(FOLDER)


def mark_compiled() -> None:
    if not (_unsaved or is_compiled()):
        with contextlib.suppress(OSError):
            draft = FOLDER / f"{os.getpid()}.tmp"
            draft.write_text("\n".join(path.name for path in FOLDER.glob("*.nb[ic]")))
            draft.replace(FOLDER / _CONTENTS)


class _Locator(caching.InTreeCacheLocator):
    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(FOLDER)

    def get_source_stamp(self) -> str:
        return ""  # The folder's name stands for the source.


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class CodeCache(caching.FunctionCache):
    _impl_class = _Files

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            # On a read-only or full disk the code still runs, and the next process compiles again.
            _unsaved.append(error)
