"""The neural methods."""

from benchmlml import Algorithm, Citation

_INCOMPLETE_TAGS = ("multi-view", "network", "deep", "incomplete")


def _list_powers(low: int, high: int) -> list[float]:
    return [float(f"1e{exponent}") for exponent in range(low, high + 1)]


ALGORITHMS = (
    Algorithm(
        "simm",
        f"{__name__}.simm:SIMM",
        "A network of shared and view-specific features",
        grid={"private_weight": _list_powers(-4, -1)},
        citation=Citation(
            ("X. Wu", "Q.-G. Chen", "Y. Hu", "D. Wang", "X. Chang", "X. Wang", "M.-L. Zhang"),
            "Multi-view multi-label learning with view-specific information extraction",
            "IJCAI",
            2019,
            kind="inproceedings",
        ),
        tags=("multi-view", "network"),
        provenance="matches the authors' program",
        display_name="SIMM",
    ),
    Algorithm(
        "mmfa",
        f"{__name__}.mmfa:MMFA",
        "SIMM's network with attention over the training rows",
        grid={"shared_weight": _list_powers(-4, 4), "private_weight": _list_powers(-4, 4)},
        citation=Citation(
            ("Y. Cheng", "Q. Li", "Y. Wang", "W. Zheng"),
            "Multi-view multi-label learning with view feature attention allocation",
            "Neurocomputing",
            2022,
            doi="10.1016/j.neucom.2022.06.068",
        ),
        tags=("multi-view", "network"),
        provenance="matches the authors' program",
        display_name="MMFA",
    ),
    Algorithm(
        "dicnet",
        f"{__name__}.dicnet:DICNet",
        "Autoencoders with a contrastive loss between views; for missing views and labels",
        grid={"contrastive_weight": _list_powers(-4, -1), "reconstruction_weight": _list_powers(-2, 0)},
        citation=Citation(
            ("Liu", "Wen", "Luo", "Huang", "Wu", "Xu"),
            "DICNet: Deep instance-level contrastive network for double incomplete multi-view "
            "multi-label classification",
            "AAAI",
            2023,
            kind="inproceedings",
        ),
        tags=_INCOMPLETE_TAGS,
        provenance="matches the authors' program",
        display_name="DICNet",
    ),
    Algorithm(
        "mtd",
        f"{__name__}.mtd:MTD",
        "Shared and private codes of masked inputs; for missing views and labels",
        grid={"contrastive_weight": _list_powers(-5, -2), "graph_weight": _list_powers(-5, -2)},
        citation=Citation(
            ("Liu", "Wen", "Liu", "Huang", "Wu", "Luo", "Xu"),
            "Masked two-channel decoupling framework for incomplete multi-view weak multi-label learning",
            "NeurIPS",
            2023,
            kind="inproceedings",
        ),
        tags=_INCOMPLETE_TAGS,
        provenance="matches the authors' program",
        display_name="MTD",
    ),
    Algorithm(
        "sip",
        f"{__name__}.sip:SIP",
        "A product of Gaussian experts with label prototypes; for missing views and labels",
        grid={"prototype_weight": _list_powers(-3, 0), "kl_weight": _list_powers(-1, 0)},
        citation=Citation(
            ("Liu", "Xu", "Wen", "Liu", "Huang", "Xu"),
            "Partial multi-view multi-label classification via semantic invariance learning and "
            "prototype modeling",
            "ICML",
            2024,
            kind="inproceedings",
        ),
        tags=_INCOMPLETE_TAGS,
        provenance="matches the authors' program",
        display_name="SIP",
    ),
    Algorithm(
        "rank",
        f"{__name__}.rank:RANK",
        "Views weighted by their learned quality; for missing views and labels",
        grid={"correlation_threshold": [0.0, 0.5, 1.0], "graph_weight": _list_powers(-1, 1)},
        citation=Citation(
            ("Liu", "Wen", "Xu", "Zhang", "Nie", "Zhang"),
            "Reliable representation learning for incomplete multi-view missing multi-label classification",
            "IEEE Transactions on Pattern Analysis and Machine Intelligence",
            2025,
        ),
        tags=_INCOMPLETE_TAGS,
        provenance="matches the authors' program",
        display_name="RANK",
    ),
    Algorithm(
        "scsd",
        f"{__name__}.scsd:SCSD",
        "A codebook shared by the views, and self-distillation; for missing views and labels",
        grid={
            "reconstruction_weight": [0.1, 0.5, 10.0],
            "teacher_weight": [0.01, 0.1],
            "temperature": [0.1, 5.0],
            "dropout": [0.0, 0.5],
        },
        citation=Citation(
            ("Yan", "Yin", "Sun", "Wan"),
            "Incomplete multi-view multi-label classification via shared codebook and fused-teacher "
            "self-distillation",
            "ICLR",
            2026,
            kind="inproceedings",
        ),
        tags=_INCOMPLETE_TAGS,
        provenance="matches the authors' program",
        display_name="SCSD",
    ),
)
