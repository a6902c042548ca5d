import numpy as np
import pytest

from benchmlml_baselines.deep.mmfa import MMFA
from tests.kit.network.oracle import (
    VIEWS,
    assert_gradients_match,
    copy_to_reference,
    make_mixed_data,
    measure_mean_precision,
)
from tests.kit.network.reference import ReferenceMMFA, compute_z_scores

X, Y = make_mixed_data()


def test_gradients_equal_autograd_on_the_reference_network():
    model = MMFA(views=VIEWS, width=7).fit(X, Y)
    assert_gradients_match(model, copy_to_reference(model, ReferenceMMFA), X, Y)


def test_a_new_row_attends_to_the_training_rows():
    model, new = MMFA(views=VIEWS, width=7).fit(X, Y), X[:9] * 1.5
    reference = copy_to_reference(model, ReferenceMMFA)
    reference.attended_rows = compute_z_scores(X, X)
    np.testing.assert_allclose(
        model.decision_function(new), reference(compute_z_scores(X, new)).detach(), atol=1e-12
    )


def test_the_query_maps_are_never_trained():
    short, long = (
        copy_to_reference(MMFA(views=VIEWS, epochs=epochs).fit(X, Y), ReferenceMMFA) for epochs in (1, 3)
    )
    assert not short.first[1].weight.equal(long.first[1].weight)
    assert short.queries[1].weight.equal(long.queries[1].weight)


@pytest.mark.parametrize(
    ("dataset", "mean", "sd"), [("emotions-mv", 0.809, 0.016), ("yeast-mv", 0.773, 0.005)]
)
def test_average_precision_is_that_of_the_reference_runs(dataset, mean, sd):
    assert measure_mean_precision("mmfa", dataset) == pytest.approx(mean, abs=sd)
