"""CNSF against causal-learn's PC and a dense solver, on the training part of one fold."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmlml_cnsf.model import CNSF
from benchmlml_cnsf.skeleton import Skeleton
from tests.benchmarks.conftest import measure_seconds
from tests.benchmarks.test_single_view import assert_beats_prior, load_training_rows
from tests.cnsf.reference import ReferenceCNSF, learn_reference_skeleton

DATASETS = ["birds-20", "yeast", "medical", "enron", "arts", "science"]
YAHOO_DATASETS = [
    *("arts", "business", "computers", "education", "entertainment", "health"),
    *("recreation", "reference", "science", "social", "society"),
]


@pytest.mark.parametrize("name", DATASETS)
def test_label_graph(side_by_side, name):
    (_, Y), expected = load_training_rows(name), []
    side_by_side(
        "Label graph, against causal-learn's PC",
        name,
        lambda: Skeleton(Y),
        lambda: expected.append(learn_reference_skeleton(Y)),
        at_least=150,
        rounds=10,
        baseline_rounds=1,
    )
    np.testing.assert_array_equal(Skeleton(Y).adjacent, expected[0])


@pytest.mark.parametrize("name", [*DATASETS[:4], *YAHOO_DATASETS])
def test_whole_fit(side_by_side, name):
    (X, Y), model, reference = load_training_rows(name), CNSF(), ReferenceCNSF()
    side_by_side(
        "CNSF fit, against causal-learn's PC and a dense solver",
        name,
        lambda: model.fit(X, Y),
        lambda: reference.fit(X, Y),
        at_least=25,
        rounds=5,
        baseline_rounds=1,
    )
    np.testing.assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-8)


@pytest.mark.parametrize(("name", "limit"), [("bibtex", 10), ("delicious", 60)])
def test_many_labels(benchmark, figure, name, limit):
    X, Y = load_training_rows(name)
    model = CNSF()
    model.warm_up()
    with threadpool_limits(1):
        seconds = benchmark.pedantic(measure_seconds, (lambda: model.fit(X, Y),))
    graph = "approximate graph" if model.approximate_ else "exact graph"
    figure("CNSF fit with many labels", name, seconds, "s", at_most=limit, detail=graph)
    assert_beats_prior(model, name)
