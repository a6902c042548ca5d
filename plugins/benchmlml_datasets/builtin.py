"""Registers the datasets that need no network: real handwriting, and generators of any size."""

from benchmlml import DatasetSource

_DIGITS_CREDIT = (
    "E. Alpaydin and C. Kaynak. Optical Recognition of Handwritten Digits. UCI Machine Learning "
    "Repository, 1998. The copy that scikit-learn ships."
)
_DIGITS_NOTES = (
    "A label is one of the seven segments that light up when a display shows the digit.",
    "Option: rows, to take only the first rows of the 1,797.",
)
_CAUSAL_NOTES = (
    "Options: rows, features, labels, density, seed.",
    "benchmlml_datasets.generated.planted_graph(labels, seed) returns the graph between the labels.",
)

SOURCES = (
    DatasetSource(
        "digits",
        "benchmlml_datasets.digits:load_pixels",
        "Handwritten digits, labelled with their seven display segments",
        citation=_DIGITS_CREDIT,
        notes=_DIGITS_NOTES,
    ),
    DatasetSource(
        "digits-mv",
        "benchmlml_datasets.digits:load_views",
        "The same digits in three views: ink profiles, edge directions and Fourier magnitudes",
        citation=_DIGITS_CREDIT,
        notes=_DIGITS_NOTES,
    ),
    DatasetSource(
        "causal",
        "benchmlml_datasets.generated:generate_causal",
        "Generated: labels that follow a known causal graph, with dense features",
        notes=_CAUSAL_NOTES,
    ),
    DatasetSource(
        "causal-sparse",
        "benchmlml_datasets.generated:generate_causal_sparse",
        "Generated: labels that follow a known causal graph, with sparse word counts",
        notes=_CAUSAL_NOTES,
    ),
    DatasetSource(
        "shared-private",
        "benchmlml_datasets.generated:generate_shared_private",
        "Generated: several views; half of the labels affect all of them, the others in one each",
        notes=("Options: rows, views, labels, density (of views with at least 1,000 columns), seed.",),
    ),
)
