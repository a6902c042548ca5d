"""DICNet, MTD, SIP, RANK and SCSD against their transcriptions, and on degenerate data."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse

import benchmlml
from benchmlml.kit import LabelledRows
from benchmlml.kit.deep import layers, trainer
from benchmlml.kit.deep.batches import ViewScaler
from tests.baselines.deep.reference import ReferenceTrainer
from tests.helpers.deep import (
    SMALL_PARAMETERS,
    VIEW_SIZES,
    copy_through_skops,
    fit_on_rows,
    make_incomplete_rows,
)

ROWS, NEW_ROWS = make_incomplete_rows(), make_incomplete_rows(20, seed=1)
# Large enough that an error in any term changes the loss.
LOSS_WEIGHTS = {
    "dicnet": {"contrastive_weight": 0.3},
    "mtd": {"contrastive_weight": 0.05, "graph_weight": 20},
    "sip": {"prototype_weight": 0.5, "kl_weight": 0.7, "reconstruction_weight": 0.6},
    "rank": {"correlation_threshold": 0.25, "graph_weight": 0.8},
    "scsd": {"temperature": 0.2, "teacher_weight": 0.3, "codebook_size": 16, "prior_bias": False},
}

pytestmark = pytest.mark.parametrize("name", list(SMALL_PARAMETERS))


def make_estimator(name, **params):
    return benchmlml.make_algorithm(
        name, **SMALL_PARAMETERS[name] | {"views": VIEW_SIZES, "epochs": 2} | params
    )


def score_new_rows(model, rows=NEW_ROWS):
    return model.decision_function(rows.X, view_mask=rows.view_mask)


@pytest.mark.parametrize("skips_rows", [True, False])
def test_losses_and_predictions_match_transcription_over_three_epochs(name, skips_rows, monkeypatch):
    """Without skipping rows, the CPU runs the code path of an accelerator."""
    monkeypatch.setattr(layers, "can_skip_rows", lambda _: skips_rows)
    model = make_estimator(name, batch_size=24, learning_rate=0.01, **LOSS_WEIGHTS[name])
    batch = ViewScaler.from_rows(ROWS.X, VIEW_SIZES, ROWS.view_mask).build_batch(ROWS, torch.device("cpu"))
    tensors = {field: getattr(batch, field).double() for field in ("view_mask", "Y", "label_mask", "epoch")}
    batch = replace(batch, views=[view.double() for view in batch.views], **tensors)
    torch.manual_seed(0)
    actual = model._build_trainer(batch)
    expected = ReferenceTrainer(name, model, actual.module, batch)
    losses = []
    for implementation in (actual, expected):
        torch.manual_seed(1)
        losses.append([implementation.run_epoch() for _ in range(3)])
    np.testing.assert_allclose(*losses, rtol=1e-7)
    with torch.no_grad():
        np.testing.assert_allclose(
            actual.module.eval()(batch.views, batch.view_mask).sigmoid(),
            expected.module.eval().predict_probabilities(batch.views, batch.view_mask),
            atol=1e-6,
        )


def test_training_step_does_not_read_tensor_values_on_accelerator(name):
    """A tensor on the "meta" device has no values, so that reading one raises an error."""
    model = make_estimator(name)
    scaler = ViewScaler.from_rows(ROWS.X, VIEW_SIZES, ROWS.view_mask)
    loop = model._build_trainer(scaler.build_batch(ROWS, torch.device("cpu")))
    loop.run_epoch()
    for submodule in loop.module.to("meta").modules():
        for attribute, value in list(vars(submodule).items()):
            if isinstance(value, torch.Tensor):
                setattr(submodule, attribute, value.to("meta"))
            elif isinstance(value, list):
                setattr(submodule, attribute, [tensor.to("meta") for tensor in value])
    loss = model.compute_loss(loop.module, scaler.build_batch(ROWS, torch.device("meta")))
    loss.backward()
    assert loss.is_meta and loss.shape == ()


def test_hidden_values_do_not_change_scores(name):
    def corrupt_rows(rows):
        X = np.where(np.repeat(rows.view_mask, VIEW_SIZES, axis=1), rows.X, 1e300)
        return replace(rows, X=X, Y=np.where(rows.label_mask, rows.Y, 1))

    expected = score_new_rows(fit_on_rows(make_estimator(name), ROWS))
    model = fit_on_rows(make_estimator(name), corrupt_rows(ROWS))
    np.testing.assert_array_equal(score_new_rows(model, corrupt_rows(NEW_ROWS)), expected)


def test_scores_are_unchanged_by_serialization_and_batch_size(name):
    model = fit_on_rows(make_estimator(name), ROWS)
    restored, scores = copy_through_skops(model), score_new_rows(model)
    np.testing.assert_array_equal(score_new_rows(restored), scores)
    for row in range(3):
        alone = restored.decision_function(NEW_ROWS.X[[row]], view_mask=NEW_ROWS.view_mask[[row]])
        np.testing.assert_allclose(alone[0], scores[row], atol=1e-12)
    assert not [key for key in model.__getstate__()["module_"] if "decoder" in key]


def test_validation_scores_do_not_depend_on_chunk_size(name, monkeypatch):
    expected = fit_on_rows(make_estimator(name), ROWS, NEW_ROWS).history_
    monkeypatch.setattr(trainer, "PREDICTION_ROW_COUNT", 7)
    actual = fit_on_rows(make_estimator(name), ROWS, NEW_ROWS).history_
    np.testing.assert_allclose(actual["validation_score"], expected["validation_score"], atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "views"),
    [
        pytest.param(LabelledRows(ROWS.X[:2, :1], ROWS.Y[:2, :1], None, None), None, id="two-rows-one-label"),
        pytest.param(LabelledRows(np.zeros((9, 3)), np.zeros((9, 2)), None, None), (1, 2), id="all-zero"),
        pytest.param(replace(ROWS, X=sparse.csr_array(ROWS.X * (ROWS.X > 3))), VIEW_SIZES, id="sparse"),
        pytest.param(replace(ROWS, view_mask=np.eye(3)[np.arange(60) % 2]), VIEW_SIZES, id="unobserved-view"),
        pytest.param(replace(ROWS, view_mask=np.zeros((60, 3))), VIEW_SIZES, id="no-observed-view"),
        pytest.param(replace(ROWS, label_mask=np.eye(60, 5)), VIEW_SIZES, id="five-observed-labels"),
    ],
)
def test_degenerate_data_gives_finite_scores(name, rows, views):
    model = fit_on_rows(make_estimator(name, views=views, batch_size=16), rows)
    scores = score_new_rows(model, rows)
    assert scores.shape == rows.Y.shape and np.isfinite(scores).all()


def test_method_learns_from_incomplete_data(name):
    model = fit_on_rows(make_estimator(name, epochs=20), make_incomplete_rows(400))
    rows = make_incomplete_rows(200, seed=2)
    probabilities = model.predict_proba(rows.X, view_mask=rows.view_mask)
    positives, negatives = probabilities[rows.Y > 0], probabilities[rows.label_mask & (rows.Y == 0)]
    assert (positives[:, None] > negatives).mean() > 0.75


def test_every_negative_parameter_is_rejected_by_name(name):
    for parameter in make_estimator(name).get_params().keys() - {"views"}:
        with pytest.raises(ValueError, match=parameter):
            make_estimator(name).set_params(**{parameter: -1}).check_params()
