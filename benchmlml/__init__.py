"""Fair, fast benchmarks for multi-label and multi-view multi-label learning.

Names are imported on first use, so that `import benchmlml` costs a plugin nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmlml.analysis.comparison import Comparison as Comparison
    from benchmlml.analysis.comparison import compare as compare
    from benchmlml.analysis.ratings import Ratings as Ratings
    from benchmlml.analysis.ratings import compute_ratings as compute_ratings
    from benchmlml.api.board import Verification as Verification
    from benchmlml.api.board import draft_board as draft_board
    from benchmlml.api.board import verify_submission as verify_submission
    from benchmlml.api.board import write_leaderboard as write_leaderboard
    from benchmlml.api.models import fit_model as fit_model
    from benchmlml.api.results import Results as Results
    from benchmlml.api.results import plot_ranks as plot_ranks
    from benchmlml.api.runs import load_results as load_results
    from benchmlml.api.runs import run as run
    from benchmlml.api.runs import sweep as sweep
    from benchmlml.checks.suite import CHECKS as CHECKS
    from benchmlml.checks.suite import assert_conforms as assert_conforms
    from benchmlml.checks.suite import check_algorithm as check_algorithm
    from benchmlml.data.dataset import Dataset as Dataset
    from benchmlml.data.download import RemoteFile as RemoteFile
    from benchmlml.data.download import fetch as fetch
    from benchmlml.data.loading import load_dataset as load_dataset
    from benchmlml.errors import InputError as InputError
    from benchmlml.errors import MissingDataError as MissingDataError
    from benchmlml.errors import UnsupportedDataError as UnsupportedDataError
    from benchmlml.evaluation.scoring import score as score
    from benchmlml.modeling.estimator_spec import make_algorithm as make_algorithm
    from benchmlml.modeling.model import FittedModel as FittedModel
    from benchmlml.modeling.persistence import load_model as load_model
    from benchmlml.registry.hooks import hookimpl as hookimpl
    from benchmlml.registry.records import Algorithm as Algorithm
    from benchmlml.registry.records import Citation as Citation
    from benchmlml.registry.records import DatasetSource as DatasetSource
    from benchmlml.registry.records import Metric as Metric
    from benchmlml.registry.records import Reader as Reader
    from benchmlml.registry.records import Suite as Suite

_NAMES_BY_MODULE = {
    "analysis.comparison": ["Comparison", "compare"],
    "analysis.ratings": ["Ratings", "compute_ratings"],
    "api.board": ["Verification", "draft_board", "verify_submission", "write_leaderboard"],
    "api.models": ["fit_model"],
    "api.results": ["Results", "plot_ranks"],
    "api.runs": ["load_results", "run", "sweep"],
    "checks.suite": ["CHECKS", "assert_conforms", "check_algorithm"],
    "data.dataset": ["Dataset"],
    "data.download": ["RemoteFile", "fetch"],
    "data.loading": ["load_dataset"],
    "errors": ["InputError", "MissingDataError", "UnsupportedDataError"],
    "modeling.estimator_spec": ["make_algorithm"],
    "modeling.model": ["FittedModel"],
    "modeling.persistence": ["load_model"],
    "evaluation.scoring": ["score"],
    "registry.hooks": ["hookimpl"],
    "registry.records": ["Algorithm", "Citation", "DatasetSource", "Metric", "Reader", "Suite"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name == "kit":
        return importlib.import_module("benchmlml.kit")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'benchmlml' has no attribute {name!r}")
    return getattr(importlib.import_module(f"benchmlml.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
