"""Gradient-boosted trees, which require the extra `boosting`."""

from benchmlml import Algorithm, Citation

_PACKAGE = "benchmlml_baselines.boosting"
_INSTALL_COMMAND = 'pip install "benchmlml[boosting]"'
_COMMON_GRID: dict[str, list[float]] = {
    "n_estimators": [100, 200, 400],
    "learning_rate": [0.025, 0.05, 0.1, 0.2],
    "colsample_bytree": [0.1, 0.3, 0.6, 1.0],
    "reg_lambda": [0.3, 1.0, 3.0, 10.0],
}

ALGORITHMS = (
    Algorithm(
        "xgboost",
        f"{_PACKAGE}.xgboost_trees:XGBoost",
        "XGBoost's gradient-boosted trees, with one ensemble per label",
        grid={**_COMMON_GRID, "max_depth": [2, 4, 6, 8]},
        citation=Citation(
            ("T. Chen", "C. Guestrin"),
            "XGBoost: A Scalable Tree Boosting System",
            "ACM SIGKDD International Conference on Knowledge Discovery and Data Mining",
            2016,
            kind="inproceedings",
        ),
        tags=("boosting",),
        provenance="library",
        display_name="XGBoost",
        requires={"xgboost": _INSTALL_COMMAND},
    ),
    Algorithm(
        "lightgbm",
        f"{_PACKAGE}.lightgbm_trees:LightGBM",
        "LightGBM's gradient-boosted trees, with one ensemble per label",
        grid={**_COMMON_GRID, "num_leaves": [4, 8, 16, 31, 63], "min_child_samples": [2, 5, 10, 20]},
        citation=Citation(
            ("G. Ke", "Q. Meng", "T. Finley", "T. Wang", "W. Chen", "W. Ma", "Q. Ye", "T.-Y. Liu"),
            "LightGBM: A Highly Efficient Gradient Boosting Decision Tree",
            "Advances in Neural Information Processing Systems",
            2017,
            kind="inproceedings",
        ),
        tags=("boosting",),
        provenance="library",
        display_name="LightGBM",
        requires={"lightgbm": _INSTALL_COMMAND},
    ),
)
