"""How many threads are worth starting."""

import contextlib
import functools
import math
import os
from pathlib import Path


def available_cpus(cgroup: Path = Path("/sys/fs/cgroup"), *, proc: Path = Path("/proc")) -> int:
    """The CPUs this process may run on, capped by the lowest quota of its cgroups (v2 or v1).

    `cgroup` is the folder under which the hierarchies are mounted.
    """
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    own = (folder for folder in _cpu_cgroups(proc) if folder.is_relative_to(cgroup))
    for folder in {cgroup, cgroup / "cpu", *own}:
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                if quota not in ("max", "-1"):
                    cpus = min(cpus, math.ceil(int(quota) / int(period)))
    return cpus


@functools.cache
def _cpu_cgroups(proc: Path) -> list[Path]:
    """The folders of this process's cgroup and of those above it, as far as they are mounted."""
    try:
        memberships, mounts = (
            (proc / "self" / name).read_text(errors="replace").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return []
    # Version 2 has one hierarchy, which is listed with no controller.
    fields = (line.split(":", 2) for line in memberships)
    own = {name: Path(path) for _, names, path in fields for name in names.split(",")}
    folders = []
    for line in mounts:
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(",")):
            inner = own.get("cpu" if kind == "cgroup" else "")
            if inner and inner.is_relative_to(root):
                below = inner.relative_to(root)
                folders += [mount_point / folder for folder in (below, *below.parents)]
    return folders
