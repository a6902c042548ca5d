"""The catalogue of published datasets, the built-in ones, and the suites."""

from collections.abc import Callable

import benchmlml
from benchmlml_datasets import builtin, catalogue, suites


@benchmlml.hookimpl
def benchmlml_register_datasets(register: Callable[[benchmlml.DatasetSource], None]) -> None:
    """Register the built-in and the published datasets."""
    for source in (*builtin.SOURCES, *catalogue.SOURCES):
        register(source)


@benchmlml.hookimpl
def benchmlml_register_suites(register: Callable[[benchmlml.Suite], None]) -> None:
    """Register the suites."""
    for suite in suites.SUITES:
        register(suite)
