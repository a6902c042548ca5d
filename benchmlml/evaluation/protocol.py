"""The single declaration of every protocol option.

The command-line options, the keywords of `run`, the keys of an experiment file and the cache keys are
all derived from the fields of `Protocol`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from benchmlml.errors import InputError, check_choices

SPLITS = ("stratified", "random", "modulo", "given", "holdout", "time")
SCALES = ("auto", "none", "minmax", "zscore")
THRESHOLDS = ("native", "global", "per-label", "at-least-one", "top-K")
INNER_FOLDS = 3
MAX_SPLITS = 100_000
"""The maximum of `folds * repeats`."""

type Scope = Literal["split", "model", "tuning"]


@dataclass(frozen=True)
class Option:
    """How a `Protocol` field is presented and validated.

    `scope` selects the cache key that the value enters: that of the splits, that of every algorithm,
    or that of the algorithms that are tuned.
    """

    scope: Scope
    help: str
    metavar: str | None = None
    choices: Sequence[str] = ()
    minimum: float = 0
    maximum: float = 2**32 - MAX_SPLITS


def _declare_option[T](default: T, scope: Scope, help: str, metavar: str | None = None, **bounds: Any) -> T:
    return field(default=default, metadata={"option": Option(scope, help, metavar, **bounds)})


@dataclass(frozen=True)
class Protocol:
    """How every algorithm is evaluated."""

    folds: int = _declare_option(5, "split", "Number of folds.", "N", minimum=2)
    repeats: int = _declare_option(1, "split", "Repeat r draws its splits with seed + r.", "N", minimum=1)
    split: str = _declare_option("stratified", "split", "How the rows are split.", choices=SPLITS)
    scale: str = _declare_option("auto", "model", "How the features are scaled.", choices=SCALES)
    seed: int = _declare_option(0, "split", "Seed of the splits, masks and estimators.", "N")
    tune: int = _declare_option(0, "tuning", "Try this many candidates inside each training part.", "BUDGET")
    tune_metric: str = _declare_option("average_precision", "tuning", "The metric to tune for.", "NAME")
    train_fraction: float = _declare_option(
        0.7, "split", "Fraction of training rows in a holdout split.", "FRACTION", maximum=1
    )
    validation_fraction: float = _declare_option(
        0.15, "split", "Fraction of validation rows in a holdout split.", "FRACTION", maximum=1
    )
    threshold: str = _declare_option(
        "native", "model", f"How scores become predictions: {', '.join(THRESHOLDS)}.", "RULE"
    )

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, _validate_option(name, option, getattr(self, name)))
        if self.threshold == "top-K":
            raise InputError("threshold 'top-K' needs a positive integer in place of K, as in 'top-3'.")
        if not re.fullmatch(r"top-[1-9]\d{0,8}", self.threshold):
            check_choices("threshold", [self.threshold], THRESHOLDS)
        if self.folds * self.repeats > MAX_SPLITS:
            raise InputError(
                f"folds={self.folds} times repeats={self.repeats} exceeds the maximum of {MAX_SPLITS} splits."
            )
        if not 0 < self.train_fraction < 1 - self.validation_fraction - 1e-9:
            raise InputError(
                f"train_fraction={self.train_fraction} must be positive, and its sum with "
                f"validation_fraction={self.validation_fraction} must be below 1 to leave test rows."
            )

    def get_values(self, scope: Scope) -> dict[str, Any]:
        """Return the values of the options in `scope`, by name."""
        return {name: getattr(self, name) for name, option in OPTIONS.items() if option.scope == scope}


OPTIONS: dict[str, Option] = {item.name: item.metadata["option"] for item in fields(Protocol)}


def _validate_option(name: str, option: Option, value: Any) -> Any:
    value_type = type(getattr(Protocol, name))
    if value_type is str:
        if not isinstance(value, str):
            raise InputError(f"{name} must be a string, not {value!r}.")
        check_choices(name, [value] if option.choices else [], option.choices)
        return value
    is_number = isinstance(value, Integral if value_type is int else Real) and not isinstance(value, bool)
    if not (is_number and option.minimum <= value <= option.maximum):
        description = "an integer" if value_type is int else "a number"
        raise InputError(
            f"{name} must be {description} of at least {option.minimum} and at most {option.maximum}, "
            f"not {value!r}."
        )
    return value_type(value)
