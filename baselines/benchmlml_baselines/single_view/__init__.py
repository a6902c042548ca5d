"""The single-view comparison methods of the CNSF paper, and LIFT."""

from benchmlml import Algorithm, Citation


def _list_powers(base: float, lowest: int, highest: int) -> list[float]:
    return [float(base) ** exponent for exponent in range(lowest, highest + 1)]


_WIDE_GRID = _list_powers(2, -10, 10)
_RIDGE_GRID = [0.1, 1, 10]

ALGORITHMS = (
    Algorithm(
        "llsf",
        f"{__name__}.llsf:LLSF",
        "Label-specific features: a lasso that keeps dissimilar labels' weights apart",
        grid={"alpha": _WIDE_GRID, "beta": _WIDE_GRID, "gamma": _RIDGE_GRID},
        citation=Citation(
            ["J. Huang", "G. Li", "Q. Huang", "X. Wu"],
            "Learning Label Specific Features for Multi-Label Classification",
            "IEEE International Conference on Data Mining",
            2015,
            kind="inproceedings",
        ),
        tags=["single-view", "linear"],
        display_name="LLSF",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "lsf-ci",
        f"{__name__}.lsf_ci:LSFCI",
        "LLSF with a neighbour graph on the rows",
        grid={
            "alpha": _WIDE_GRID,
            "beta": _list_powers(2, -12, 12),
            "gamma": _RIDGE_GRID,
            "theta": _WIDE_GRID,
        },
        citation=Citation(
            ["H. Han", "M. Huang", "Y. Zhang", "X. Yang", "W. Feng"],
            "Multi-Label Learning With Label Specific Features Using Correlation Information",
            "IEEE Access",
            2019,
        ),
        tags=["single-view", "linear"],
        display_name="LSF-CI",
        provenance="reconstruction",
    ),
    Algorithm(
        "lsml",
        f"{__name__}.lsml:LSML",
        "Label-specific features, learned with a matrix that completes missing labels",
        grid={**{f"lambda{i}": _list_powers(10, -5, 3) for i in (1, 2, 3, 4)}, "rho": [1, 2, 4, 8]},
        citation=Citation(
            ["J. Huang", "F. Qin", "X. Zheng", "others"],
            "Improving multi-label classification with missing labels by learning label-specific features",
            "Information Sciences",
            2019,
        ),
        tags=["single-view", "linear"],
        display_name="LSML",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "clml",
        f"{__name__}.clml:CLML",
        "Common and label-specific features, with graphs on the rows and the labels",
        grid={
            "alpha": _WIDE_GRID,
            "beta": _WIDE_GRID,
            "lambda1": _WIDE_GRID,
            "lambda2": _WIDE_GRID,
            "gamma": _RIDGE_GRID,
        },
        citation=Citation(
            ["J. Li", "P. Li", "X. Hu", "K. Yu"],
            "Learning common and label-specific features for multi-label classification with correlation "
            "information",
            "Pattern Recognition",
            2022,
        ),
        tags=["single-view", "linear"],
        display_name="CLML",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "acml",
        f"{__name__}.acml:ACML",
        "Asymmetric label correlation: as released, one proximal step from ridge regression",
        grid={"alpha": _WIDE_GRID, "beta": _WIDE_GRID, "theta": _list_powers(2, -3, 5)},
        citation=Citation(
            ["J. Bao", "Y. Wang", "Y. Cheng"],
            "Asymmetry label correlation for multi-label learning",
            "Applied Intelligence",
            2021,
            "10.1007/s10489-021-02725-4",
        ),
        tags=["single-view", "linear"],
        display_name="ACML",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "ccsrmc",
        f"{__name__}.ccsrmc:CCSRMC",
        "ACML's step on real-valued labels that are reshaped in turn",
        grid={
            "alpha": _list_powers(2, -10, -1),
            "beta": _WIDE_GRID,
            "gamma": _list_powers(2, -10, 6),
            "theta": _list_powers(2, -3, 5),
        },
        citation=Citation(
            ["C. Zhang", "Y. Cheng", "Y. Wang", "Y. Xu"],
            "Interactive Causal Correlation Space Reshape for Multi-label Classification",
            "International Journal of Interactive Multimedia and Artificial Intelligence",
            2022,
        ),
        tags=["single-view", "linear"],
        display_name="CCSRMC",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "glsfl-ldcm",
        f"{__name__}.glsfl_ldcm:GLSFLLDCM",
        "Features for groups of labels, then kernel ridge on label-density targets",
        grid={
            "n_groups": list(range(1, 11)),
            "mu": [0.1, 1, 10],
            "C": [1, 2, 10, 100],
            "gamma": [0.1, 1, 10, 100],
        },
        citation=Citation(
            ["Y. Wang", "G. Pei", "Y. Cheng"],
            "Group-Label-Specific Features Learning Based on Label-Density Classification Margin",
            "Journal of Electronics & Information Technology",
            2020,
            "10.11999/JEIT190343",
        ),
        tags=["single-view", "kernel"],
        display_name="GLSFL-LDCM",
        provenance="matches the authors' program",
    ),
    Algorithm(
        "ff-mlla",
        f"{__name__}.ff_mlla:FFMLLA",
        "Kernel ridge on neighbours' label counts, weighted by the firefly law",
        citation=Citation(
            ["Y. Cheng", "K. Qian", "Y. Wang", "D. Zhao"],
            "Multi-label lazy learning approach based on firefly method",
            "Journal of Computer Applications",
            2019,
            "10.11772/j.issn.1001-9081.2018109182",
        ),
        tags=["single-view", "kernel"],
        display_name="FF-MLLA",
        provenance="reconstruction",
    ),
    Algorithm(
        "lift",
        f"{__name__}.lift:LIFT",
        "For each label, an SVM on the distances to clusters of its positive and negative rows",
        grid={"ratio": [tenths / 10 for tenths in range(1, 11)]},
        citation=Citation(
            ["M.-L. Zhang", "L. Wu"],
            "LIFT: Multi-Label Learning with Label-Specific Features",
            "IEEE Transactions on Pattern Analysis and Machine Intelligence",
            2015,
        ),
        tags=["single-view"],
        display_name="LIFT",
        provenance="matches the authors' program",
    ),
)
