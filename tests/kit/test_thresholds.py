from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmlml.kit.thresholds import tuned_threshold


def sum_jaccard(predicted, true):
    return sum(
        Fraction(int(sum(p & t)), max(int(sum(p | t)), 1)) for p, t in zip(predicted, true, strict=True)
    )


def count_agreements(predicted, true):
    return (predicted == true).sum()


@pytest.mark.parametrize(
    ("criterion", "compute_quality"), [("accuracy", sum_jaccard), ("hamming", count_agreements)]
)
@given(seed=st.integers(0, 1000), n=st.integers(1, 12), on_candidates=st.booleans())
def test_the_search_agrees_with_trying_every_candidate(criterion, compute_quality, seed, n, on_candidates):
    rng = np.random.default_rng(seed)
    true = rng.random((n, 4)) < 0.3
    scores = rng.normal(0.1, 0.4, (n, 4)) + 0.5 * true
    scores[0, 0] = abs(scores[0, 0])
    candidates = np.linspace(0, scores.max(), 51)
    if on_candidates:
        scores = candidates[np.searchsorted(candidates, scores)]
    expected = max(candidates, key=lambda candidate: compute_quality(scores >= candidate, true))
    assert tuned_threshold(scores, true.astype(float), criterion) == expected


@pytest.mark.parametrize("criterion", ["accuracy", "hamming"])
def test_without_a_positive_score_the_threshold_is_zero(criterion):
    assert tuned_threshold(-np.eye(2), np.eye(2), criterion) == 0
