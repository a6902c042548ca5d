"""The description of this machine and its software that a run records."""

import contextlib
import functools
import importlib.metadata
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmlml.execution.resource_limits import count_available_cores
from benchmlml.execution.worker_process import THREAD_COUNT
from benchmlml.fingerprint.source_code import NUMERICAL_LIBRARIES, get_library_version
from benchmlml.registry.discovery import get_registry
from benchmlml.results.records import Machine


@functools.cache
def get_machine_info(device: str | None) -> Machine:
    """Return this machine's description for a task that used `device`, without the GPU's name."""
    processor = platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    return Machine(processor, f"{platform.system()} {platform.machine()}", THREAD_COUNT, device or "cpu")


def describe_environment(
    device: str | None, libraries: Mapping[str, str], **properties: Any
) -> dict[str, Any]:
    """Return the content of ``environment.json``.

    Parameters
    ----------
    device : str or None
        The device that the run's algorithms use.
    libraries : mapping
        The versions, by import name, of the libraries that the algorithms import.
    **properties
        Further entries.
    """
    packages = {distribution: get_library_version(name) for name, distribution in NUMERICAL_LIBRARIES.items()}
    packages |= {name: version for name, version in libraries.items() if name not in NUMERICAL_LIBRARIES}
    packages |= {plugin.distribution: plugin.version for plugin in get_registry().plugins}
    packages["benchmlml"] = importlib.metadata.version("benchmlml")
    return {
        **asdict(get_machine_info(device)),
        "cores": count_available_cores(),
        "python": platform.python_version(),
        "packages": dict(sorted(packages.items())),
        **properties,
    }
