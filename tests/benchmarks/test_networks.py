"""The networks against dense float32 eager PyTorch with fused Adam, for the same epochs and batch size."""

import pytest

import benchmlml
from tests.helpers.data import load_real_dataset, make_reference_split, scale_split
from tests.kit.network.eager import fit_reference
from tests.kit.network.oracle import compute_precision


@pytest.mark.parametrize(
    ("name", "dataset", "rounds", "target"),
    [
        ("mmsfi-c", "yeast-mv", 3, 1.5),
        ("mmsfi-c", "corel5k-4v", 2, 2),
        ("simm", "yeast-mv", 3, None),
        ("simm", "corel5k-4v", 1, None),
        ("mmfa", "yeast-mv", 3, None),
        ("mmfa", "corel5k-4v", 1, None),
    ],
)
def test_training(side_by_side, figure, name, dataset, rounds, target):
    data = load_real_dataset(dataset)
    X, Y, X_test, Y_test = make_reference_split(data)
    X, X_test = scale_split(X, X_test, data.views, "auto")
    model, scorers, case = benchmlml.make_algorithm(name, views=data.views), [], f"{name} on {dataset}"
    fit_reference(name, model, X[:8], Y[:8])
    side_by_side(
        "Network training, against eager PyTorch",
        case,
        lambda: model.fit(X, Y),
        lambda: scorers.append(fit_reference(name, model, X, Y)),
        at_least=target,
        rounds=rounds,
    )
    actual, expected = (
        compute_precision(scorer(X_test), Y_test) for scorer in (model.decision_function, scorers[-1])
    )
    figure(
        "Networks' average precision, one fold and seed",
        case,
        actual,
        "",
        detail=f"eager PyTorch {expected:.3f}",
    )
    # The two draw different weights and batches. The tests in tests/kit/network compare them step by step.
    assert actual == pytest.approx(expected, abs=0.02)
