"""The multi-view methods that the MMSFI-C paper compares with, with the grids of its section 4.2."""

from benchmlml import Algorithm, Citation


def _list_powers(low: int, high: int) -> list[float]:
    return [float(f"1e{exponent}") for exponent in range(low, high + 1)]


def _list_tenths(low: int, high: int) -> list[float]:
    return [count / 10 for count in range(low, high + 1)]


ALGORITHMS = (
    Algorithm(
        "vlsf",
        f"{__name__}.vlsf:VLSF",
        "One sparse linear model per view, drawn towards each other and weighted by their errors",
        grid={
            "lambda1": _list_powers(-7, -1),
            "lambda2": _list_powers(-1, 5),
            "lambda3": _list_powers(4, 6),
            "lambda4": _list_powers(3, 8),
        },
        citation=Citation(
            ("J. Huang", "X. Qu", "G. Li", "F. Qin", "X. Zheng", "Q. Huang"),
            "Multi-view multi-label learning with view-label-specific features",
            "IEEE Access",
            2019,
        ),
        tags=("multi-view", "linear"),
        display_name="VLSF",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "cdmm",
        f"{__name__}.cdmm:CDMM",
        "One kernel ridge regression per view on smoothed labels, with a diversity term",
        grid={
            "alpha": _list_powers(-10, -5),
            "view_penalty": _list_powers(1, 7),
            "C": _list_powers(-5, 5),
            "sigma": _list_powers(-2, 2),
            "eta": _list_tenths(5, 8),
        },
        citation=Citation(
            ("D. Zhao", "Q. Gao", "Y. Lu", "D. Sun", "Y. Cheng"),
            "Consistency and diversity neural network multi-view multi-label learning",
            "Knowledge-Based Systems",
            2021,
        ),
        tags=("multi-view", "kernel"),
        display_name="CDMM",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "tm3l",
        f"{__name__}.tm3l:TM3L",
        "Kernel ridge regression on a code that the views share",
        grid={
            "alpha": _list_powers(-5, 5),
            "C": _list_powers(-5, 5),
            "hsic_weight": _list_powers(-5, 5),
            "beta": [1.0],
        },
        citation=Citation(
            ("D. Zhao", "Q. Gao", "Y. Lu", "D. Sun"),
            "Two-step multi-view and multi-label learning with missing label via subspace learning",
            "Applied Soft Computing",
            2021,
        ),
        tags=("multi-view", "kernel"),
        display_name="TM3L",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "imvwl",
        f"{__name__}.imvwl:IMVWL",
        "Non-negative factorisation of the views, with low-rank label correlations",
        grid={"alpha": _list_powers(-5, 0), "beta": _list_powers(-5, 0)},
        citation=Citation(
            ("Q. Tan", "G. Yu", "C. Domeniconi", "J. Wang", "Z. Zhang"),
            "Incomplete multi-view weak-label learning",
            "IJCAI",
            2018,
            kind="inproceedings",
        ),
        tags=("multi-view",),
        display_name="iMvWL",
        provenance="reconstruction",
    ),
    Algorithm(
        "icm2l",
        f"{__name__}.icm2l:ICM2L",
        "Non-negative factorisation of the views, joined with one ridge regression per view",
        grid={"alpha": _list_tenths(1, 10), "beta": _list_tenths(1, 20)},
        citation=Citation(
            ("Q. Tan", "G. Yu", "J. Wang", "C. Domeniconi", "X. Zhang"),
            "Individuality- and commonality-based multiview multilabel learning",
            "IEEE Transactions on Cybernetics",
            2021,
            doi="10.1109/TCYB.2019.2950560",
        ),
        tags=("multi-view",),
        display_name="ICM2L",
        provenance="reconstruction",
    ),
)
