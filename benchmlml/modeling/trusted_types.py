"""Decides which types a model file may instantiate without the user's trust.

Only classes whose constructors and ``__setstate__`` store values qualify: estimators, dataclasses and
named tuples. A function qualifies only if it is listed by name, and a method never does.
"""

import dataclasses
import functools
import importlib
import importlib.metadata
import re
import sys

from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

_TRUSTED_NAMES = frozenset(
    {
        "benchmlml.modeling.preprocessing.categorical.CategoryEncoder",
        "benchmlml.modeling.preprocessing.dates.DateEncoder",
        "benchmlml.modeling.preprocessing.table_encoder.TableEncoder",
        "benchmlml.modeling.preprocessing.text.TextEncoder",
        "numpy.dtype",
        "scipy.sparse._csc.csc_array",
        "scipy.sparse._csc.csc_matrix",
        "scipy.sparse._csr.csr_array",
        "scipy.sparse._csr.csr_matrix",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.feature_selection._univariate_selection.chi2",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils._encode.MissingValues",
    }
)
_CORE_MODULES = (
    "benchmlml.kit",
    "benchmlml.modeling.estimator_adapter",
    "benchmlml.modeling.preprocessing",
    "benchmlml.modeling.threshold_rules",
)
_RECORD_MODULES = ("sklearn.gaussian_process.kernels", "sklearn.metrics._dist_metrics")
"""Modules whose classes, kernels and distances, hold only parameters."""
_QUALIFIED_NAME = re.compile(r"(_?[a-z]\w*\.)+\w+", re.ASCII)


def is_trusted_type(name: str) -> bool:
    """Return True if the qualified `name` is a shipped or scikit-learn type that only holds data."""
    if name in _TRUSTED_NAMES:
        return True
    if not _QUALIFIED_NAME.fullmatch(name):
        return False
    module_name, _, class_name = name.rpartition(".")
    if is_shipped := f"{module_name}.".startswith(_list_shipped_packages()):
        try:
            importlib.import_module(module_name)
        except ModuleNotFoundError:
            return False
    elif not module_name.startswith("sklearn."):
        return False
    cls = getattr(sys.modules.get(module_name), "__dict__", {}).get(class_name)
    # A name that the module merely imports, such as a class of the standard library, is not its own.
    if not isinstance(cls, type) or cls.__module__ != module_name:
        return False
    if module_name in _RECORD_MODULES:
        return True
    is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    return issubclass(cls, BaseEstimator | BaseCrossValidator) or (is_shipped and is_record)


@functools.cache
def _list_shipped_packages() -> tuple[str, ...]:
    """Return the prefixes of the core modules with fitted state and of this distribution's plugins."""
    entry_points = importlib.metadata.distribution("benchmlml").entry_points.select(group="benchmlml")
    return tuple(f"{name}." for name in (*_CORE_MODULES, *(entry.module for entry in entry_points)))
