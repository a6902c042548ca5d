"""The memory limit and CPU quota of a container or batch job, under cgroup v1 and v2."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIP_PATH = Path("/proc/self/cgroup")
MOUNT_POINT = Path("/sys/fs/cgroup")


def get_memory_headroom() -> float:
    """Return the bytes that this process's cgroups can still allocate; infinity if they have no limit."""
    headroom = math.inf
    for directory in _iterate_group_directories("memory"):
        for limit_file, usage_name in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            with contextlib.suppress(OSError, ValueError, IndexError):  # Absent, or "max" for no limit.
                limit = int((directory / limit_file).read_text())
                usage = re.findall(rf"^{usage_name} (\d+)", (directory / "memory.stat").read_text(), re.M)
                headroom = min(headroom, max(limit - int(usage[0]), 0))
    return headroom


def get_cpu_quota() -> float:
    """Return the CPU quota of this process's cgroups, in cores; infinity if they have none."""
    core_count = math.inf
    for directory in _iterate_group_directories("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # Absent, or "max" for no limit.
                quota, period = map(int, " ".join((directory / name).read_text() for name in names).split())
                if quota > 0:
                    core_count = min(core_count, quota / period)
    return core_count


def _iterate_group_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's group and its ancestors; a container has only the root."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIP_PATH.read_text().splitlines():
            _, controllers, group_path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(group_path.lstrip("/"))
                mount_point = MOUNT_POINT / controller if controllers else MOUNT_POINT
                yield from (mount_point / ancestor for ancestor in (group, *group.parents))
