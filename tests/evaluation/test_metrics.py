import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics as reference

import benchmlml


@st.composite
def draw_outputs(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(3, 40)), draw(st.integers(2, 17))
    Y = (random.random(shape) < draw(st.sampled_from([0.1, 0.5, 0.9]))).astype(int)
    Y[0, :2], Y[1, :2] = (1, 0), (0, 1)
    levels = draw(st.sampled_from([1, 2, 5, 10**9]))
    return Y, random.integers(levels, size=shape) - levels / 2, (random.random(shape) < 0.2).astype(int)


@settings(max_examples=100)
@given(draw_outputs())
def test_metrics_agree_with_scikit_learn_ties_included(case):
    Y, scores, predictions = case
    rows = (Y.sum(axis=1) > 0) & (Y.sum(axis=1) < Y.shape[1])
    both = np.flatnonzero(np.ptp(Y, axis=0))
    seen = np.flatnonzero(Y.any(axis=0) | predictions.any(axis=0))
    assert benchmlml.score(Y, scores, predictions) == pytest.approx(
        {
            "hamming_loss": reference.hamming_loss(Y, predictions),
            "average_precision": reference.label_ranking_average_precision_score(Y[rows], scores[rows]),
            "one_error": np.mean(
                [not y[s == s.max()].all() for y, s in zip(Y[rows], scores[rows], strict=True)]
            ),
            "ranking_loss": reference.label_ranking_loss(Y[rows], scores[rows]),
            "coverage": (reference.coverage_error(Y[rows], scores[rows]) - 1) / Y.shape[1],
            "subset_accuracy": reference.accuracy_score(Y, predictions),
            "micro_f1": reference.f1_score(Y, predictions, average="micro"),
            "macro_f1": reference.f1_score(Y, predictions, average="macro", labels=seen),
            "example_f1": reference.f1_score(Y, predictions, average="samples", zero_division=1),
            "macro_auc": np.mean([reference.roc_auc_score(Y[:, j], scores[:, j]) for j in both]),
        },
        abs=1e-12,
    )


def test_a_metric_with_nothing_to_average_is_missing():
    nothing = np.zeros((3, 2))
    values = benchmlml.score(nothing, nothing, nothing)
    finite_values = {name: value for name, value in values.items() if not math.isnan(value)}
    assert finite_values == {"hamming_loss": 0, "subset_accuracy": 1, "example_f1": 1}


def test_small_integer_and_sparse_inputs_count_correctly():
    Y = np.ones((2, 301), dtype=np.uint8)
    Y[:, 0] = 0
    values = benchmlml.score(sparse.csr_array(Y), Y, sparse.csr_array(Y))
    assert (values["example_f1"], values["average_precision"]) == (1, 1)
    assert values["coverage"] == pytest.approx(299 / 301)


@pytest.mark.parametrize(
    ("scores", "predictions", "cause"),
    [
        ([[0.1, np.nan]], [[0, 1]], "finite"),
        ([[0.1], [0.2]], [[0, 1]], r"shape \(1, 2\)"),
        ([[0.1, 0.2]], [[-1, 1]], "only 0 and 1"),
    ],
)
def test_invalid_outputs_are_rejected(scores, predictions, cause):
    with pytest.raises(benchmlml.InputError, match=cause):
        benchmlml.score([[0, 1]], scores, predictions)


@given(draw_outputs(), st.integers(0, 99))
def test_hidden_labels_count_as_if_they_did_not_exist(case, seed):
    Y, scores, predictions = case
    mask = np.random.default_rng(seed).random(Y.shape) < 0.7
    mask[:2, :2] = True
    names = ["average_precision", "one_error", "ranking_loss", "coverage", "subset_accuracy", "example_f1"]
    by_row = [
        benchmlml.score(*([array[row, mask[row]]] for array in case), names)
        for row in np.flatnonzero(mask.any(1))
    ]
    expected = {name: np.nanmean([values[name] for values in by_row]) for name in names}
    columns = [
        (y[rows], s[rows], p[rows])
        for y, s, p, rows in zip(Y.T, scores.T, predictions.T, mask.T, strict=True)
    ]
    varying = [(y, s) for y, s, _ in columns if len(set(y)) == 2]
    expected |= {
        "hamming_loss": reference.hamming_loss(Y[mask], predictions[mask]),
        "micro_f1": reference.f1_score(Y[mask], predictions[mask]),
        "macro_f1": np.mean([2 * (y @ p) / (y.sum() + p.sum()) for y, _, p in columns if y.any() or p.any()]),
        "macro_auc": np.mean([reference.roc_auc_score(y, s) for y, s in varying]),
        "macro_average_precision": np.mean([reference.average_precision_score(y, s) for y, s in varying]),
    }
    assert benchmlml.score(np.where(mask, Y, np.nan), scores, predictions, list(expected)) == pytest.approx(
        expected
    )


def test_top_k_auc_agrees_with_a_calculation_by_hand():
    Y, scores = [[1, 0, 0], [0, 1, 1]], [[3, 2, 1], [3, 2, 1]]
    # (FPR, TPR) for k = 1, 2, 3 is (1/3, 1/3), (2/3, 2/3), (1, 1): an area of 4/9 over a width of 2/3.
    assert benchmlml.score(Y, scores, Y, ["top_k_auc"])["top_k_auc"] == pytest.approx(2 / 3)
    # Ties count against the algorithm: (2/3, 0), (1, 1/3), (1, 1).
    assert benchmlml.score(Y, np.zeros((2, 3)), Y, ["top_k_auc"])["top_k_auc"] == pytest.approx(1 / 6)


def test_dataframes_are_aligned_by_name():
    Y = pd.DataFrame({"a": [1, 0, 0], "b": [0, 1, 1], "c": [0, 0, 1]})
    shuffled = Y.loc[[2, 0, 1], ["c", "a", "b"]]
    values = benchmlml.score(Y, shuffled, shuffled)
    assert (values["micro_f1"], values["average_precision"]) == (1, 1)
    with pytest.raises(benchmlml.InputError, match="same label columns"):
        benchmlml.score(Y, Y, Y.rename(columns={"c": "d"}))
