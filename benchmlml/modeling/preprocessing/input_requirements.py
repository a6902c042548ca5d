"""What an estimator requires of its input."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from benchmlml.errors import check_choices
from benchmlml.registry.records import NEEDS


def get_input_requirements(estimator: Any, registered: Iterable[str] = ()) -> frozenset[str]:
    """Combine a record's needs with the estimator's `needs` attribute and its scikit-learn tags."""
    declared = getattr(estimator, "needs", ())
    needs = {*registered, *([declared] if isinstance(declared, str) else declared)}
    check_choices("need", needs, NEEDS)
    if _has_named_columns(estimator):
        needs.add("dataframe")
    # The default tags reject sparse input, so tags count only where a class has set them.
    elif any(
        "__sklearn_tags__" in vars(cls) and cls.__module__ != "sklearn.base"
        for cls in type(estimator).__mro__
    ):
        tags = estimator.__sklearn_tags__().input_tags
        needs |= {"dense"} if not tags.sparse else set()
        needs |= {"non-negative"} if tags.positive_only else set()
    return frozenset(needs)


def _has_named_columns(estimator: Any) -> bool:
    """Return True if the first step of a pipeline is a `ColumnTransformer` that needs a DataFrame."""
    if steps := getattr(estimator, "steps", None):
        return _has_named_columns(steps[0][1])
    if transformers := getattr(estimator, "transformers", None):
        return not all(_is_positional(columns) for _, _, columns in transformers)
    wrapped = getattr(estimator, "estimator", None)
    return wrapped is not None and _has_named_columns(wrapped)


def _is_positional(columns: Any) -> bool:
    if isinstance(columns, slice):
        return not isinstance(columns.start, str) and not isinstance(columns.stop, str)
    if isinstance(columns, str) or callable(columns):
        return False
    return isinstance(columns, Integral) or not any(isinstance(column, str) for column in columns)
