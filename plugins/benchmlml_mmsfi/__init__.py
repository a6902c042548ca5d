"""MMSFI-C, which lets the views of a row attend to each other, and its ablation MMSF."""

from collections.abc import Callable

import benchmlml

_CITATION = benchmlml.Citation(
    authors=("Li", "Cheng"),
    title="Multi-view Multi-label Learning with Shared Features Inconsistency",
    venue="Neural Processing Letters",
    year=2024,
    doi="10.1007/s11063-024-11528-w",
)
_WEIGHTS = [10.0**power for power in range(-4, 5)]


@benchmlml.hookimpl
def benchmlml_register_algorithms(register: Callable[[benchmlml.Algorithm], None]) -> None:
    for name, display_name, estimator, summary, tags in (
        (
            "mmsfi-c",
            "MMSFI-C",
            "MMSFIC",
            "Shared and private features, with graph attention between a row's views",
            (),
        ),
        (
            "mmsf",
            "MMSF",
            "MMSF",
            "MMSFI-C without the attention: the views' shared features are averaged",
            ("ablation",),
        ),
    ):
        register(
            benchmlml.Algorithm(
                name,
                f"benchmlml_mmsfi.model:{estimator}",
                summary,
                grid={"shared_weight": _WEIGHTS, "private_weight": _WEIGHTS},
                citation=_CITATION,
                tags=("multi-view", "network", *tags),
                provenance="follows the paper",
                display_name=display_name,
            )
        )
