"""The commands that reproduce results, and the removal of local paths from published text."""

import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

from benchmlml.evaluation.protocol import OPTIONS, Protocol

# The directories of an absolute POSIX, home or Windows path. Only those after the first may contain spaces.
_DIRECTORIES = re.compile(
    r"""(?:(?<![\w:/\\.)\]])(?:~\w*/|/|[A-Za-z]:[\\/]+|\\\\)|(?<=file:)///)
        (?:[^\s/\\'",:;]+[\\/]+ (?:[^\s/\\'",:;][^/\\'",:;\n]{0,80}(?<!\s)[\\/]+|\w[\\/]+)*)""",
    re.VERBOSE,
)


def remove_local_paths(text: str) -> str:
    """Return `text` with each absolute path reduced to its file name."""
    return _DIRECTORIES.sub("", text)


def map_strings(value: Any, convert: Callable[[str], str]) -> Any:
    """Return a copy of the JSON data `value` in which `convert` has been applied to each string value."""
    if isinstance(value, dict):
        return {key: map_strings(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, convert) for item in value]
    return convert(value) if isinstance(value, str) else value


def format_run_command(algorithm: str, datasets: Iterable[str], protocol: Protocol) -> str:
    """Return the POSIX shell command that runs `algorithm` on `datasets` under `protocol`."""
    arguments = ["benchmlml", "run", "-a", algorithm]
    for dataset in datasets:
        arguments += ["-d", dataset]
    for name in OPTIONS:
        if (value := getattr(protocol, name)) != getattr(Protocol, name):
            arguments += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(map(remove_local_paths, arguments))
