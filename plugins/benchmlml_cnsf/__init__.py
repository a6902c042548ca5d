"""CNSF, causality-driven intra-class non-equilibrium label-specific features, and its ablations."""

from collections.abc import Callable

import benchmlml

CITATION = benchmlml.Citation(
    ("Ge", "Wang", "Xu", "Cheng"),
    "Causality-Driven Intra-class Non-equilibrium Label-Specific Features Learning",
    "Neural Processing Letters",
    2024,
    doi="10.1007/s11063-024-11439-w",
)
GRID = {
    "alpha": [float(f"1e{power}") for power in range(-10, 0)],
    "beta": [float(f"1e{power}") for power in range(-10, 5)],
}
_ABLATIONS = (
    ("csf", "CSF", "CSF", "CNSF without density targets: it fits the 0/1 labels"),
    ("nsf", "NSF", "NSF", "CNSF without the causal graph: all labels are coupled"),
    ("cnsf-ic", "CNSF-IC", "InterClassCNSF", "CNSF with inter-class instead of intra-class density targets"),
)


@benchmlml.hookimpl
def benchmlml_register_algorithms(register: Callable[[benchmlml.Algorithm], None]) -> None:
    register(
        benchmlml.Algorithm(
            "cnsf",
            "benchmlml_cnsf.model:CNSF",
            "Label-specific features from density targets, coupled along a causal graph of the labels",
            grid=GRID,
            citation=CITATION,
            tags=("single-view", "linear"),
            display_name="CNSF",
            provenance="follows the paper",
        )
    )
    for name, display_name, estimator, summary in _ABLATIONS:
        register(
            benchmlml.Algorithm(
                name,
                f"benchmlml_cnsf.model:{estimator}",
                summary,
                grid=GRID,
                citation=CITATION,
                tags=("single-view", "linear", "ablation"),
                display_name=display_name,
                provenance="reconstruction",
            )
        )
