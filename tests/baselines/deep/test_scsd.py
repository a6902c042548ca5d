import numpy as np
import pytest

import benchmlml


@pytest.mark.parametrize(
    ("row_count", "prior_bias", "expected"),
    [(999, None, True), (1000, None, False), (40, False, False), (1000, True, True)],
)
def test_small_training_sets_start_at_the_label_frequencies(row_count, prior_bias, expected):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(row_count, 3)), rng.random((row_count, 2)) < [0.1, 0.8]
    parameters = {"width": 4, "codebook_size": 4, "epochs": 1, "validation_fraction": 0}
    model = benchmlml.make_algorithm("scsd", prior_bias=prior_bias, learning_rate=1e-9, **parameters)
    assert np.allclose(model.fit(X, Y).predict_proba(X), Y.mean(axis=0), atol=0.02) == expected
