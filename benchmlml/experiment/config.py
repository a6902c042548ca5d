"""What to run: algorithms, datasets, protocol and limits, before anything is loaded."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from benchmlml.errors import InputError, check_choices
from benchmlml.evaluation.protocol import OPTIONS, Protocol
from benchmlml.evaluation.tuning import Grid, validate_grid
from benchmlml.execution.devices import parse_device
from benchmlml.execution.resource_limits import Limits

RATE_OPTIONS = ("missing_views", "missing_labels")
_LIMIT_OPTIONS = tuple(item.name for item in fields(Limits))


@dataclass(frozen=True)
class AlgorithmConfig:
    """One requested algorithm. `grid` replaces the registered one; each point of `sweep` is an entry."""

    algorithm: Any
    params: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None
    sweep: Grid = field(default_factory=dict)
    label: str = ""

    def __post_init__(self) -> None:
        validate_grid({**(self.grid or {}), **self.sweep})
        if len(self.sweep) > 2:
            raise InputError(f"A sweep varies one or two parameters, not {len(self.sweep)}.")

    def iterate_sweep_points(self) -> Iterator[dict[str, Any]]:
        """Yield each point of the sweep; without one, a single empty point."""
        for values in itertools.product(*self.sweep.values()):
            yield dict(zip(self.sweep, values, strict=True))


@dataclass(frozen=True)
class DatasetConfig:
    """A source of `load_dataset`, with its options."""

    dataset: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    label: str = ""


@dataclass(frozen=True)
class Experiment:
    """One request.

    `metrics` are those to present, or empty for the default ones. `notes` are printed with the results.
    `missing_views` and `missing_labels` hold the rates of each dataset's variants.
    """

    algorithms: Sequence[AlgorithmConfig] = ()
    datasets: Sequence[DatasetConfig] = ()
    protocol: Protocol = field(default_factory=Protocol)
    metrics: Sequence[str] = ()
    limits: Limits = field(default_factory=Limits)
    device: str | None = None
    notes: Sequence[str] = ()
    missing_views: Sequence[float] = ()
    missing_labels: Sequence[float] = ()

    def apply_overrides(
        self,
        algorithms: Sequence[AlgorithmConfig] = (),
        datasets: Sequence[DatasetConfig] = (),
        **settings: Any,
    ) -> Self:
        """Add algorithms and datasets, and override the settings that are not None."""
        check_choices(
            "option", settings, [*OPTIONS, *_LIMIT_OPTIONS, *RATE_OPTIONS, "metrics", "device", "notes"]
        )
        overrides = {key: value for key, value in settings.items() if value is not None}
        protocol = {key: overrides.pop(key) for key in OPTIONS if key in overrides}
        limits = {key: overrides.pop(key) for key in _LIMIT_OPTIONS if key in overrides}
        overrides |= {key: _parse_rates(key, overrides[key]) for key in RATE_OPTIONS if key in overrides}
        if "device" in overrides:
            overrides["device"] = parse_device(overrides["device"])
        return replace(
            self,
            algorithms=(*self.algorithms, *algorithms),
            datasets=(*self.datasets, *datasets),
            protocol=replace(self.protocol, **protocol),
            limits=self.limits.apply_overrides(**limits),
            **overrides,
        )

    def list_rate_options(self) -> list[dict[str, float]]:
        """Return the dataset options of each variant: every combination of the two lists of rates."""
        rates = {key: values for key in RATE_OPTIONS if (values := getattr(self, key))}
        return [dict(zip(rates, values, strict=True)) for values in itertools.product(*rates.values())]


def _parse_rates(name: str, value: Any) -> tuple[float, ...]:
    """Accept a number, a comma-separated string, or a sequence of either."""
    items = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value
    try:
        rates = tuple(dict.fromkeys(float(part) for item in items for part in str(item).split(",")))
        if all(0 <= rate < 1 for rate in rates):
            return rates
    except ValueError:
        pass
    raise InputError(f"{name} must be rates of at least 0 and below 1, such as 0.3,0.5, not {value!r}.")
