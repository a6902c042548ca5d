"""The comparison methods. Each family lists its records, and a method is imported only when used."""

from collections.abc import Callable

import benchmlml
from benchmlml_baselines import boosting, classic, deep, multi_view, single_view


@benchmlml.hookimpl
def benchmlml_register_algorithms(register: Callable[[benchmlml.Algorithm], None]) -> None:
    for family in (single_view, deep, multi_view, classic, boosting):
        for algorithm in family.ALGORITHMS:
            register(algorithm)
