"""The hooks that a plugin may implement. Each calls `register` once per record."""

from collections.abc import Callable

import pluggy

from benchmlml.registry.records import Algorithm, DatasetSource, Metric, Reader, Suite

PROJECT = "benchmlml"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def benchmlml_register_algorithms(register: Callable[[Algorithm], None]) -> None:
    """Register algorithms."""


@hookspec
def benchmlml_register_datasets(register: Callable[[DatasetSource], None]) -> None:
    """Register datasets."""


@hookspec
def benchmlml_register_suites(register: Callable[[Suite], None]) -> None:
    """Register named experiments."""


@hookspec
def benchmlml_register_metrics(register: Callable[[Metric], None]) -> None:
    """Register metrics."""


@hookspec
def benchmlml_register_readers(register: Callable[[Reader], None]) -> None:
    """Register readers of file formats."""
