"""Ready-made experiments."""

from benchmlml import Suite

_CNSF_FAMILY = ("cnsf", "csf", "nsf", "cnsf-ic")
_CNSF_METRICS = ("hamming_loss", "average_precision", "one_error", "ranking_loss", "coverage")
_CNSF_DATASETS = (
    *("birds-20", "genbase", "medical", "enron", "arts", "business", "computers"),
    *("education", "entertainment", "recreation", "reference", "science", "society"),
)
_PAPER_LSF_CI = {"name": "lsf-ci[alpha=2^10,beta=2^8,theta=2^-8]", "label": "lsf-ci-paper"}
_INFERRED = "The CNSF paper's own list of 13 datasets was not available; this one is inferred."

_MMSFI_AND_RIVALS = ("mmsfi-c", "simm", "mmfa", "vlsf", "cdmm", "tm3l", "imvwl", "icm2l")
_MMSFI_PAPER_ALGORITHMS = (
    "mmsfi-c",
    {"name": "simm[epochs=10,prior_bias=false]", "label": "simm-paper"},
    {"name": "mmfa[epochs=3,learning_rate=0.01,prior_bias=false]", "label": "mmfa-paper"},
    {"name": "vlsf[lambda2=100,intercept=false]", "label": "vlsf-paper"},
    "cdmm",
    {"name": "tm3l[sigma=1]", "label": "tm3l-paper"},
    "imvwl",
    {"name": "icm2l[alpha=0.6]", "label": "icm2l-paper"},
)
_MMSFI_METRICS = (*_CNSF_METRICS, "subset_accuracy")
_MULTI_VIEW_DATASETS = ("emotions-mv", "yeast-mv", "corel5k-4v", "digits-mv")

_LEADERBOARD_ALGORITHMS = (
    *("kernel-stack", *_CNSF_FAMILY, "llsf", "lsf-ci", "lsml", "clml", "acml", "ccsrmc", "glsfl-ldcm"),
    *("ff-mlla", "lift", *_MMSFI_AND_RIVALS, "mmsf", "prior", "ridge", "kernel-ridge", "ml-knn"),
    *("random-forest", "binary-relevance", "classifier-chain", "label-powerset", "rakel"),
    *("xgboost", "lightgbm"),
)
_LEADERBOARD_DATASETS = (
    *("birds", "cal500", "corel5k", "emotions", "enron", "flags", "foodtruck", "genbase", "langlog"),
    *("medical", "rcv1s1", "scene", "slashdot", "yeast", "arts", "business", "computers", "education"),
    *("entertainment", "health", "recreation", "reference", "science", "social", "society"),
    *("emotions-mv", "yeast-mv", "corel5k-4v", "espgame-5v", "iaprtc12-5v"),
)
_INCOMPLETE_METRICS = (
    "average_precision",
    "hamming_loss",
    "ranking_loss",
    "top_k_auc",
    "one_error",
    "coverage",
)

SUITES = (
    Suite(
        "quick",
        (*_CNSF_FAMILY, "mmsfi-c", "mmsf", "llsf", "ridge", "prior"),
        ("digits", "digits-mv", "causal", "causal-sparse", "shared-private"),
        "Nine algorithms on five built-in datasets; needs no network",
        default=True,
    ),
    Suite(
        "cnsf-paper",
        ("cnsf", _PAPER_LSF_CI, "llsf", "lsml", "ff-mlla", "acml", "ccsrmc", "clml", "glsfl-ldcm"),
        _CNSF_DATASETS,
        "CNSF and its eight rivals, at the settings of the CNSF paper",
        split="random",
        metrics=_CNSF_METRICS,
        notes=(_INFERRED, "lsf-ci-paper is LSF-CI at the CNSF paper's setting, which handicaps it."),
    ),
    Suite(
        "cnsf-ablation",
        _CNSF_FAMILY,
        _CNSF_DATASETS,
        "CNSF without its densities, without its graph, and with inter-class densities",
        split="random",
        metrics=_CNSF_METRICS,
        notes=(_INFERRED,),
    ),
    Suite(
        "mmsfi-paper",
        _MMSFI_PAPER_ALGORITHMS,
        ("emotions-mv", "yeast-mv", "corel5k-mv", "pascal07-mv", "espgame-mv", "iaprtc12-mv", "mirflickr-mv"),
        "MMSFI-C and its seven rivals on the paper's datasets, three of which you must supply",
        notes=("The entries named -paper have their authors' settings, not our defaults.",),
        split="random",
        metrics=_MMSFI_METRICS,
    ),
    Suite(
        "mmsfi-ablation",
        ("mmsfi-c", "mmsf"),
        _MULTI_VIEW_DATASETS,
        "MMSFI-C with and without attention between views",
        split="random",
        metrics=_MMSFI_METRICS,
    ),
    Suite(
        "multi-view",
        (*_MMSFI_AND_RIVALS, "mmsf", "ridge", "kernel-ridge"),
        _MULTI_VIEW_DATASETS,
        "Every multi-view method beside two strong simple baselines",
    ),
    Suite(
        "incomplete-multi-view",
        ("dicnet", "mtd", "sip", "rank", "scsd", "kernel-stack", "imvwl", "cdmm", "kernel-ridge", "prior"),
        ("corel5k-mv", "pascal07-mv", "espgame-5v", "iaprtc12-5v"),
        "Half of the views and labels missing, on 70/15/15 splits; the deep methods need a GPU",
        split="holdout",
        repeats=5,
        missing_views=0.5,
        missing_labels=0.5,
        metrics=_INCOMPLETE_METRICS,
        notes=(
            "Validation labels are complete, as in the papers.",
            "The deep methods have their Corel5k settings on every dataset.",
        ),
    ),
    Suite(
        "leaderboard",
        _LEADERBOARD_ALGORITHMS,
        _LEADERBOARD_DATASETS,
        "The algorithms that run on a CPU, on 25 single-view and 5 multi-view datasets",
        folds=2,
    ),
)
