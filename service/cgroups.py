"""The memory and CPUs that this process may use, within its container or service unit.

A limit can be set on any cgroup from the process's own upwards, in version 1 or 2, and the lowest
applies. `solver.available_cpus` reads the CPU quota too, since the solver stands alone.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PROC = Path("/proc")


@dataclass(frozen=True)
class Memory:
    limit: int
    cgroup: Path | None
    """The one that sets the limit. None if the machine's memory does."""

    def free(self) -> int:
        """Bytes to the limit. Cached files count as free, since the kernel can drop them."""
        if self.cgroup is None:
            return psutil.virtual_memory().available
        words = _words(self.cgroup / "memory.stat")
        stat = dict(zip(words[::2], map(int, words[1::2]), strict=True))
        used = _words(self.cgroup / "memory.current", self.cgroup / "memory.usage_in_bytes")
        # In version 1, only the totals include the cgroups below.
        cached = sum(
            stat.get(f"total_{name}", stat.get(name, 0))
            for name in ("active_file", "inactive_file")
        )
        return self.limit - int(used[0]) + cached

    def largest_process(self) -> int | None:
        """The id of the process that holds the most of the cgroup's memory."""
        sizes: dict[int, int] = {}
        for pid in map(int, _words(*self.cgroup.rglob("cgroup.procs")) if self.cgroup else []):
            with suppress(psutil.Error):
                sizes[pid] = psutil.Process(pid).memory_info().rss
        return max(sizes, key=sizes.__getitem__, default=None)


def find_memory(proc: Path = PROC) -> Memory:
    """The lowest of the cgroups' limits and the machine's memory."""
    lowest = Memory(psutil.virtual_memory().total, None)
    for cgroup in _cgroups("memory", proc):
        for limit in _words(cgroup / "memory.max", cgroup / "memory.limit_in_bytes"):
            # Of equal limits, the outer one is reached first.
            if limit != "max" and int(limit) <= lowest.limit:
                lowest = Memory(int(limit), cgroup)
    return lowest


def memory_limit() -> int:
    """Bytes that this process and the others in its container may use together."""
    return find_memory().limit


def cpu_pool(proc: Path = PROC) -> str:
    """A name that is the same for processes that compete for the same CPUs.

    A host name is not: containers on one machine have different ones, and machines can share one.
    """
    if not (boot := _words(proc / "sys/kernel/random/boot_id")):
        return socket.gethostname()
    cpus = os.sched_getaffinity(0)
    lowest, pool = float(len(cpus)), f"cpus {hash(tuple(sorted(cpus))):x}"
    for cgroup in _cgroups("cpu", proc):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        quota, period = _words(*(cgroup / name for name in files)) or ("max", "")
        if quota not in ("max", "-1") and int(quota) / int(period) <= lowest:
            # A cgroup's path differs between containers, but its inode does not.
            lowest, pool = int(quota) / int(period), f"cgroup {cgroup.stat().st_ino}"
    return f"{boot[0]} {pool}"


def _cgroups(controller: str, proc: Path) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, as far as they are mounted."""
    # Version 2 has one hierarchy, which is listed with no controller.
    memberships = [line.split(":", 2) for line in _lines(proc / "self/cgroup")]
    own = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
    for line in _lines(proc / "self/mountinfo"):
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            inner = own.get(controller if kind == "cgroup" else "")
            if inner and inner.is_relative_to(root):
                below = inner.relative_to(root)
                yield from (mount_point / folder for folder in (below, *below.parents))


def _words(*files: Path) -> list[str]:
    return [word for file in files for line in _lines(file) for word in line.split()]


def _lines(file: Path) -> list[str]:
    """Nothing if the file is absent, as all of them are outside Linux."""
    try:
        return file.read_text(errors="replace").splitlines()
    except OSError:
        return []
