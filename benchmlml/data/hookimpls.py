"""Registers the built-in readers, through the hook that any plugin would use."""

from collections.abc import Callable

from benchmlml.registry.hooks import hookimpl
from benchmlml.registry.records import Reader

READER_PACKAGE = "benchmlml.data.readers"
_READERS = (
    ("arff", (".arff",), "ARFF, dense or sparse, with Mulan's XML or MEKA's -C"),
    ("matlab", (".mat",), "MATLAB files, up to version 7.3"),
    ("npz", (".npz",), "NumPy archives"),
    ("npy", (".npy",), "One NumPy array, read as a table"),
    ("csv", (".csv", ".tsv", ".tab"), "Delimited text, with label columns or a column of tag lists"),
    ("xlsx", (".xlsx", ".xlsm"), "Excel workbooks, laid out like CSV"),
    ("parquet", (".parquet", ".pq"), "Parquet tables"),
    ("jsonl", (".jsonl", ".ndjson", ".json"), "JSON Lines or an array of objects, with one object per row"),
    ("fasttext", (".fasttext", ".ft"), "fastText text, with __label__ prefixes"),
    ("libmultilabel", (".libmultilabel",), "LibMultiLabel text: identifier, labels and text between tabs"),
    ("libsvm", (".libsvm", ".svm", ".svmlight", ".xc"), "LIBSVM multi-label and Extreme Classification text"),
    (
        "text",
        (".txt", ".dat", ".data", ".train", ".valid", ".val", ".dev", ".test"),
        "fasttext, jsonl, libsvm, libmultilabel or csv, chosen by the content",
    ),
    ("lear", ("/", ".hvecs", ".hvecs32", ".fvec", ".dvec"), "A directory of INRIA LEAR files"),
)


@hookimpl
def benchmlml_register_readers(register: Callable[[Reader], None]) -> None:
    """Register one reader per built-in format, without importing its module."""
    for name, suffixes, summary in _READERS:
        module = "text_dispatch" if name == "text" else name
        register(Reader(name, suffixes, f"{READER_PACKAGE}.{module}:read_dataset", summary))
