"""Building blocks for algorithm authors. The base class is here; the rest is in the submodules."""

import importlib
from typing import TYPE_CHECKING, Any

from benchmlml.kit.arrays import Array, Matrix, dense, split_views
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.validation import LabelledRows, check_boolean, check_number

if TYPE_CHECKING:
    from benchmlml.kit.estimator import DivergenceError, Estimator

__all__ = [
    "Array",
    "DivergenceError",
    "Estimator",
    "LabelledRows",
    "Matrix",
    "SharedWork",
    "check_boolean",
    "check_number",
    "dense",
    "split_views",
]


def __getattr__(name: str) -> Any:
    """Import the estimator module on first use, because importing scikit-learn takes a second."""
    if name not in __all__:
        raise AttributeError(f"module 'benchmlml.kit' has no attribute {name!r}")
    return getattr(importlib.import_module("benchmlml.kit.estimator"), name)
