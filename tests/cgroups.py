"""The kernel's files about cgroups, laid out in a folder."""


def fake_proc(folder, version, controller, own, files, root="/", boot="one"):
    """A /proc whose process is in the cgroup `own`. The cgroup `root` is mounted, with `files`."""
    mount = f"cgroup cgroup rw,{controller},other" if version == 1 else "cgroup2 cgroup2 rw"
    membership = f"4:{controller},other:{own}\n0::/" if version == 1 else f"0::{own}"
    contents = {
        "proc/self/cgroup": f"5:pids:/elsewhere\n{membership}",
        "proc/self/mountinfo": "27 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"37 27 0:33 {root} {folder}/cgroup rw shared:9 - {mount}",
        "proc/sys/kernel/random/boot_id": boot,
    }
    for name, text in (contents | {f"cgroup/{k}": v for k, v in files.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder / "proc"
