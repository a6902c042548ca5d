import numpy as np
import pytest

from benchmlml_baselines.deep.simm import SIMM
from tests.kit.network.oracle import (
    VIEWS,
    assert_gradients_match,
    copy_to_reference,
    make_mixed_data,
    measure_mean_precision,
)
from tests.kit.network.reference import ReferenceSIMM, compute_z_scores

X, Y = make_mixed_data()


def test_gradients_equal_autograd_on_the_reference_network():
    model = SIMM(views=VIEWS, width=6).fit(X, Y)
    assert_gradients_match(model, copy_to_reference(model, ReferenceSIMM), X, Y)


@pytest.mark.parametrize("threshold", [0, 0.5])
def test_a_label_is_predicted_where_its_logit_exceeds_the_threshold(threshold):
    model = SIMM(views=VIEWS, threshold=threshold, epochs=10).fit(X, Y)
    logits = copy_to_reference(model, ReferenceSIMM)(compute_z_scores(X, X)).detach().numpy()
    assert ((logits > 0) & (logits < 0.5)).any()
    np.testing.assert_allclose(model.decision_function(X), logits - threshold, atol=1e-12)
    np.testing.assert_array_equal(model.predict(X), logits > threshold)


@pytest.mark.parametrize(
    ("dataset", "mean", "sd"), [("emotions-mv", 0.748, 0.01), ("yeast-mv", 0.764, 0.002)]
)
def test_average_precision_is_that_of_the_reference_runs(dataset, mean, sd):
    assert measure_mean_precision("simm", dataset) == pytest.approx(mean, abs=sd)
