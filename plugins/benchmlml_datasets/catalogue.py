"""The published datasets: their loaders, summaries, credits and notes."""

from collections.abc import Sequence
from functools import partial

from benchmlml import DatasetSource
from benchmlml_datasets import loaders


def _make_source(name: str, load: loaders.Loader, summary: str, citation: str, *notes: str) -> DatasetSource:
    return DatasetSource(name, load, summary, citation=citation, notes=notes)


def _make_mulan_source(
    name: str, summary: str, citation: str, *notes: str, has_test_file: bool = False
) -> DatasetSource:
    return _make_source(
        name, partial(loaders.load_mulan_files, name, has_test_file), summary, citation, *notes
    )


_BIRDS = "Briggs et al., the 9th annual MLSP competition, IEEE MLSP 2013"
_EMOTIONS = "Trohidis, Tsoumakas, Kalliris and Vlahavas, ISMIR 2008"
_YEAST = "Elisseeff and Weston, NIPS 2001"
_COREL = "Duygulu, Barnard, de Freitas and Forsyth, ECCV 2002"
_LEAR = "Features: Guillaumin, Mensink, Verbeek and Schmid, ICCV 2009 (INRIA LEAR)"
_READ = "Read, Scalable multi-label classification, PhD thesis, Waikato, 2010"
_YAHOO = "Ueda and Saito, NIPS 2002; this reduced form: Zhang and Zhou, Pattern Recognition 40(7), 2007"
_YAHOO_TOPICS = (
    "arts business computers education entertainment health recreation reference science social society"
)
_UNTESTED = "Its real files were never loaded in testing; the expected shape is from Zhao et al. (2021)."
_COREL_VIEW_ORDER = (
    "The views are DenseHue, DenseSift, Gist, Hsv, Rgb and Lab, in the order of the published mask files. "
    "corel5k-4v has Lab before Rgb."
)
_FIVE_VIEW_SUBSET = (
    "This is a subset with other views than the six-view dataset, so published scores do not apply."
)

SOURCES: Sequence[DatasetSource] = (
    _make_mulan_source(
        "birds",
        "Bird species heard in sound recordings (Mulan's 19 labels)",
        _BIRDS,
        "294 of the 645 recordings have no bird, and so no label. birds-20 gives those a 20th label; "
        "results on the two are not comparable.",
        has_test_file=True,
    ),
    _make_source(
        "birds-20",
        partial(loaders.load_file, "birds.mat"),
        "The CNSF authors' birds: Mulan's 19 labels and a 20th for \"no bird\"",
        _BIRDS,
        'The 20th label means "no bird": it is positive in exactly the 294 rows without another label. '
        "Results are not comparable with those on birds.",
        "Its authors min-max scaled the training part and the test part separately.",
    ),
    _make_mulan_source(
        "bibtex",
        "Tags of BibTeX entries",
        "Katakis, Tsoumakas and Vlahavas, ECML/PKDD Discovery Challenge 2008",
    ),
    _make_mulan_source(
        "cal500",
        "Words that describe songs",
        "Turnbull, Barrington, Torres and Lanckriet, IEEE TASLP 16(2), 2008",
    ),
    _make_mulan_source(
        "corel5k",
        "Keywords of photographs (Mulan's 374 labels)",
        _COREL,
        "corel5k-4v and corel5k-mv have other features, and 260 of the labels.",
    ),
    _make_mulan_source(
        "delicious", "Tags of web pages", "Tsoumakas, Katakis and Vlahavas, ECML/PKDD MMD workshop 2008"
    ),
    _make_mulan_source("emotions", "Moods of pieces of music", _EMOTIONS),
    _make_mulan_source(
        "enron",
        "Categories of emails",
        "UC Berkeley Enron Email Analysis Project; Read, Pfahringer and Holmes, ICDM 2008",
    ),
    _make_mulan_source(
        "flags", "Colours of national flags", "UCI Flags; Gonçalves, Plastino and Freitas, ICTAI 2013"
    ),
    _make_mulan_source(
        "foodtruck", "Kinds of street food that people like", "Rivolli, Parker and de Carvalho, EPIA 2017"
    ),
    _make_mulan_source(
        "genbase",
        "Families of proteins",
        "Diplaris, Tsoumakas, Mitkas and Vlahavas, PCI 2005",
        "Mulan counts 1186 features, one of which names the protein. Without it, 457 of the 662 rows repeat "
        "an earlier row's features, so scores are near perfect.",
    ),
    _make_mulan_source(
        "langlog",
        "Topics of posts on Language Log",
        _READ,
        "The header's -C 75 is stale: the labels come last. Copies that follow it have cardinality 15.9.",
    ),
    _make_mulan_source("medical", "Diagnosis codes of radiology reports", "Pestian et al., BioNLP 2007"),
    _make_source(
        "rcv1s1",
        partial(loaders.load_file, "rcv1s1.mat"),
        "Topics of Reuters news stories (RCV1, subset 1)",
        "Lewis, Yang, Rose and Li, JMLR 5, 2004",
        "It has 944 selected 0/1 features, not Mulan's 47,236 real-valued ones.",
    ),
    _make_mulan_source(
        "scene",
        "What photographs of landscapes show",
        "Boutell, Luo, Shen and Brown, Pattern Recognition 37(9), 2004",
        has_test_file=True,
    ),
    _make_source(
        "slashdot",
        partial(loaders.load_file, "slashdot.arff"),
        "Subjects of Slashdot articles",
        _READ,
        "The labels are the first 22 columns. Some public copies take others; the right cardinality is 1.18.",
    ),
    _make_mulan_source(
        "tmc2007-500",
        "Problems in aviation safety reports (500 selected words)",
        "Srivastava and Zane-Ulman, IEEE Aerospace Conference 2005",
    ),
    _make_mulan_source("yeast", "Functions of yeast genes", _YEAST),
    *(
        _make_source(
            topic,
            partial(loaders.load_file, f"{topic}.mat"),
            f"Subcategories of Yahoo's {topic} pages",
            _YAHOO,
        )
        for topic in _YAHOO_TOPICS.split()
    ),
    _make_source(
        "emotions-mv",
        partial(loaders.load_file, "emotions-mv.mat"),
        "emotions in two views, as the MMSFI-C authors divided it",
        _EMOTIONS,
        "The views are columns 1-8 and 9-72 of emotions, not rhythm and timbre as papers say: the eight "
        "rhythm features are at the end of the second view.",
    ),
    _make_source(
        "yeast-mv",
        partial(loaders.load_file, "yeast-mv.mat"),
        "yeast in two views: gene expression and phylogenetic profile",
        _YEAST,
        "Its rows are in another order than those of yeast.",
    ),
    _make_source(
        "corel5k-4v",
        loaders.load_corel5k_four_views,
        "Corel5k photographs in four views: DenseHue, DenseSift, Lab, Rgb",
        f"{_COREL}. {_LEAR}",
        "Papers use six views (corel5k-mv), so their results are not comparable.",
    ),
    _make_source(
        "corel5k-mv",
        loaders.load_corel5k_six_views,
        "Corel5k photographs in the usual six views",
        f"{_COREL}. {_LEAR}",
        _COREL_VIEW_ORDER,
    ),
    _make_source(
        "corel5k-incomplete",
        loaders.load_corel5k_incomplete,
        "corel5k-mv with the published masks: half of the views and training labels are missing",
        f"{_COREL}. {_LEAR}. Masks: Liu et al., NeurIPS 2023",
        _COREL_VIEW_ORDER,
        "--split given uses the 30 published repeats, each with 3,500 training, 750 validation and 749 "
        "test rows.",
    ),
    _make_source(
        "pascal07-mv",
        partial(loaders.load_file, "pascal07-6v.mat"),
        "Objects in PASCAL VOC 2007 photographs, in the usual six views",
        f"Everingham et al., IJCV 2010. {_LEAR}",
        "The file is a third party's copy with the published shape. It names its views DenseHue, DenseSift, "
        "Gist, Hsv, Rgb and Lab; the order of the last three was not verified independently.",
    ),
    _make_source(
        "espgame-5v",
        partial(loaders.load_file, "espgame-5v.mat"),
        "4,999 ESP Game photographs in five small views",
        f"von Ahn and Dabbish, CHI 2004. {_LEAR}",
        _FIVE_VIEW_SUBSET,
    ),
    _make_source(
        "iaprtc12-5v",
        partial(loaders.load_file, "iaprtc12-5v.mat"),
        "4,999 IAPR TC-12 photographs in five small views",
        f"Grubinger et al., OntoImage 2006. {_LEAR}",
        _FIVE_VIEW_SUBSET,
        "8 of its 291 labels have no positive row.",
    ),
    *(
        _make_source(
            f"{name}-mv",
            partial(loaders.load_user_supplied_files, name, shape),
            f"{title} photographs in six views (you supply the files)",
            f"{title}. {_LEAR}",
            _UNTESTED,
            *notes,
        )
        for name, title, shape, *notes in (
            ("espgame", "ESP Game", (20770, 268)),
            ("iaprtc12", "IAPR TC-12", (19627, 291)),
            (
                "mirflickr",
                "MIR Flickr",
                (25000, 457),
                "A version with 38 labels also circulates, and scores differ.",
            ),
        )
    ),
)
