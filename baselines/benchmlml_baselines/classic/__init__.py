"""Strong, simple baselines and the classic problem transformations."""

from benchmlml import Algorithm, Citation

_PACKAGE = "benchmlml_baselines.classic"
_TAGS = ("classic",)
_LOGISTIC_GRID = {"C": [2.0**power for power in range(-2, 11)]}

ALGORITHMS = (
    Algorithm(
        "prior",
        f"{_PACKAGE}.prior:Prior",
        "Ranks labels by their training frequency and ignores the features",
        citation="The default rule of multi-label evaluation; no single source.",
        tags=(*_TAGS, "floor"),
        display_name="Prior",
        provenance="follows the paper",
    ),
    Algorithm(
        "ridge",
        f"{_PACKAGE}.ridge:Ridge",
        "Ridge regression on L2-normalised rows, for all labels at once",
        grid={"alpha": [2.0**power for power in range(-10, 7)]},
        citation=Citation(
            ("A. E. Hoerl", "R. W. Kennard"),
            "Ridge Regression: Biased Estimation for Nonorthogonal Problems",
            "Technometrics",
            1970,
        ),
        tags=_TAGS,
        display_name="Ridge",
        provenance="follows the paper",
    ),
    Algorithm(
        "kernel-ridge",
        f"{_PACKAGE}.kernel_ridge:KernelRidge",
        "Gaussian kernel ridge regression on L2-normalised rows, with its width from the median distance",
        grid={
            "width": [2.0**power for power in range(-3, 4)],
            "C": [2.0**power for power in range(-3, 8)],
        },
        citation=Citation(
            ("C. Saunders", "A. Gammerman", "V. Vovk"),
            "Ridge Regression Learning Algorithm in Dual Variables",
            "International Conference on Machine Learning",
            1998,
            kind="inproceedings",
        ),
        tags=_TAGS,
        display_name="Kernel ridge",
        provenance="follows the paper",
    ),
    Algorithm(
        "ml-knn",
        f"{_PACKAGE}.ml_knn:MLkNN",
        "Bayes' rule on how many of a row's nearest neighbours have each label",
        grid={"k": [3, 5, 8, 10, 12, 15, 20, 30], "normalise": [False, True]},
        citation=Citation(
            ("M.-L. Zhang", "Z.-H. Zhou"),
            "ML-KNN: A Lazy Learning Approach to Multi-Label Learning",
            "Pattern Recognition",
            2007,
        ),
        tags=_TAGS,
        display_name="ML-kNN",
        provenance="follows the paper",
    ),
    Algorithm(
        "random-forest",
        f"{_PACKAGE}.random_forest:RandomForest",
        "scikit-learn's random forest, with every tree predicting all labels",
        grid={"max_features": ["log2", "sqrt", 0.1, 0.3], "min_samples_leaf": [1, 2, 3, 5, 10]},
        citation=Citation(("L. Breiman",), "Random Forests", "Machine Learning", 2001),
        tags=_TAGS,
        display_name="Random forest",
        provenance="library",
    ),
    Algorithm(
        "binary-relevance",
        f"{_PACKAGE}.binary_relevance:BinaryRelevance",
        "One logistic regression for each label, through scikit-multilearn",
        grid=_LOGISTIC_GRID,
        citation=Citation(
            ("M. R. Boutell", "J. Luo", "X. Shen", "C. M. Brown"),
            "Learning Multi-Label Scene Classification",
            "Pattern Recognition",
            2004,
        ),
        tags=_TAGS,
        display_name="Binary relevance",
        provenance="library",
    ),
    Algorithm(
        "classifier-chain",
        f"{_PACKAGE}.classifier_chain:ClassifierChain",
        "Logistic regressions that also see the labels before theirs, through scikit-multilearn",
        grid=_LOGISTIC_GRID,
        citation=Citation(
            ("J. Read", "B. Pfahringer", "G. Holmes", "E. Frank"),
            "Classifier Chains for Multi-Label Classification",
            "Machine Learning",
            2011,
        ),
        tags=_TAGS,
        display_name="Classifier chain",
        provenance="library",
    ),
    Algorithm(
        "label-powerset",
        f"{_PACKAGE}.label_powerset:LabelPowerset",
        "One logistic regression over the label sets seen in training, through scikit-multilearn",
        grid=_LOGISTIC_GRID,
        citation=Citation(
            ("G. Tsoumakas", "I. Katakis"),
            "Multi-Label Classification: An Overview",
            "International Journal of Data Warehousing and Mining",
            2007,
        ),
        tags=_TAGS,
        display_name="Label powerset",
        provenance="library",
    ),
    Algorithm(
        "rakel",
        f"{_PACKAGE}.rakel:RAkEL",
        "Label powerset on each part of a random partition of the labels",
        grid={"k": [2, 3, 5, 8], **_LOGISTIC_GRID},
        citation=Citation(
            ("G. Tsoumakas", "I. Katakis", "I. Vlahavas"),
            "Random k-Labelsets for Multilabel Classification",
            "IEEE Transactions on Knowledge and Data Engineering",
            2011,
        ),
        tags=_TAGS,
        display_name="RAkEL",
        provenance="library",
    ),
)
