import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import f1_score

from benchmlml import InputError
from benchmlml.kit import DivergenceError, SharedWork
from benchmlml.kit.arrays import get_view_slices
from benchmlml.kit.network import adam, compiled, estimator, inputs
from benchmlml_baselines.deep.mmfa import MMFA
from benchmlml_baselines.deep.simm import SIMM
from benchmlml_mmsfi.model import MMSF, MMSFIC
from tests.helpers.deep import copy_through_skops
from tests.kit.network.oracle import VIEWS, copy_to_reference, make_mixed_data
from tests.kit.network.reference import (
    ReferenceMMFA,
    ReferenceMMSF,
    ReferenceSIMM,
    compute_z_scores,
    train_reference,
)

X, Y = make_mixed_data()
EVERY_NETWORK = pytest.mark.parametrize("network", [MMSFIC, MMSF, SIMM, MMFA])


def make_estimator(network=MMSFIC, **params):
    return network(**{"views": VIEWS, "width": 6, "epochs": 2, "batch_size": 16} | params)


def test_mixed_data_has_dense_and_sparse_blocks():
    blocks = make_estimator().fit(X, Y).layout_.blocks
    block_types = [(block.view, block.is_sparse) for block in blocks]
    assert block_types == [(0, False), (1, False), (1, True), (1, True), (2, False), (2, True)]
    assert sum(len(block.columns) for block in blocks) == X.any(axis=0).sum() < X.shape[1]


@pytest.mark.parametrize(
    ("network", "reference_class"), [(MMSF, ReferenceMMSF), (SIMM, ReferenceSIMM), (MMFA, ReferenceMMFA)]
)
def test_training_follows_torchs_adam_on_the_reference_network(network, reference_class, monkeypatch):
    start = copy_to_reference(make_estimator(network, learning_rate=1e-30).fit(X, Y), reference_class)
    untrained, batches, step = start(compute_z_scores(X, X)).detach(), [], adam.Adam.update_weights

    def record_batch(self, batch, d_hidden):
        batches.append(batch.rows)
        step(self, batch, d_hidden)

    monkeypatch.setattr(adam.Adam, "update_weights", record_batch)
    model = make_estimator(network).fit(X, Y)
    assert [len(rows) for rows in batches] == [16, 16, 16, 2] * 2
    first, second = torch.cat(batches).view(2, -1).tolist()
    assert first != second and sorted(first) == sorted(second) == list(range(50))

    expected = train_reference(start, compute_z_scores(X, X), torch.from_numpy(Y).double(), batches, model)
    expected, actual = (
        net(compute_z_scores(X, X)).detach() for net in (expected, copy_to_reference(model, reference_class))
    )
    assert abs(expected - untrained).max() > 0.1
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_history_holds_mean_cross_entropy_of_each_epoch():
    model = make_estimator(MMSF, learning_rate=1e-30, batch_size=25).fit(X, Y)
    p = model.predict_proba(X)
    expected = -np.where(Y, np.log(p), np.log(1 - p)).mean()
    np.testing.assert_allclose(model.history_["loss"], [expected, expected], rtol=1e-5)


@EVERY_NETWORK
def test_defaults_predict_rare_labels_of_small_dataset(network):
    """Each of 30 labels has 20 rows and 8 features of its own, beside 100 sparse noise features."""
    rng = np.random.default_rng(0)
    labels = np.tile(np.eye(30, dtype=int), (20, 1))
    features = np.hstack([np.tile(labels, 8), rng.random((600, 100)) < 0.1])
    predictions = network().fit(features[:480], labels[:480]).predict(features[480:])
    assert f1_score(labels[480:], predictions, average="micro") > 0.9


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_gpu_scaling_code_gives_z_scores_of_nonzero_columns(convert):
    features = np.hstack([X, np.full((50, 1), 0.1), np.zeros((50, 2))])
    slices = get_view_slices((*VIEWS, 1, 2), features.shape[1])
    blocks, parts = zip(*inputs._scale_on_gpu(convert(features), slices, torch.device("cpu")), strict=True)
    columns = np.concatenate([block.columns for block in blocks])
    np.testing.assert_array_equal(columns, np.flatnonzero(features.any(axis=0)))
    np.testing.assert_allclose(torch.cat(parts[:3], 1), compute_z_scores(X, X)[:, columns[:-1]], atol=1e-5)
    assert not parts[3].any()
    for block, part in zip(blocks, parts, strict=True):
        np.testing.assert_allclose(block.scale_values(features[:, block.columns], np.float32), part)


def test_accelerator_optimizer_matches_cpu_optimizer(monkeypatch):
    monkeypatch.setattr(inputs, "_MAX_SPARSE_DENSITY", 0)
    expected = make_estimator().fit(X, Y).decision_function(X)
    monkeypatch.setattr(adam.Adam, "_update_on_cpu", lambda self, *_: self._update_with_torch())
    np.testing.assert_allclose(make_estimator().fit(X, Y).decision_function(X), expected, atol=1e-5)


@EVERY_NETWORK
def test_training_keeps_every_tensor_on_the_chosen_device(network):
    """Like a GPU, the "meta" device raises an error if its tensors are mixed with those of the CPU."""
    model, device = make_estimator(network), torch.device("meta")
    layout, rows = inputs.build_training_batch(X, VIEWS, device)
    untrained = model._build(layout, Y, np.random.default_rng(0)).to(device)
    adam.Adam(untrained, 1e-3, 0)
    with torch.inference_mode():
        d_hidden, _ = untrained.backward(
            rows.take_rows(torch.arange(9, device=device)), torch.zeros(9, 4, device=device), 1, 1
        )
    assert d_hidden.is_meta and d_hidden.shape == (3, 9, 12)


@EVERY_NETWORK
def test_dense_and_sparse_input_give_identical_scores(network):
    with_stored_zeros = sparse.csr_array(np.where(np.arange(X.shape[1]) % 3, X, 1))
    with_stored_zeros.data = X[with_stored_zeros.nonzero()]
    expected = make_estimator(network).fit(X, Y).decision_function(X)
    for stored in (sparse.csr_array(X), with_stored_zeros, np.asfortranarray(X)):
        np.testing.assert_array_equal(
            make_estimator(network).fit(stored, Y).decision_function(stored), expected
        )


@EVERY_NETWORK
def test_scores_are_unchanged_by_serialization_and_batch_size(network, monkeypatch):
    model = make_estimator(network).fit(X, Y)
    together = model.decision_function(X[:5])
    monkeypatch.setattr(estimator, "_PREDICTION_ROW_COUNT", 1)
    np.testing.assert_allclose(copy_through_skops(model).decision_function(X[:5]), together, atol=1e-12)


@EVERY_NETWORK
@pytest.mark.parametrize(
    ("features", "views"), [(X[:1, :1], None), (np.zeros((5, 3)), (1, 2)), (X[:, :7], (1,) * 7)]
)
def test_degenerate_data_with_one_label_gives_finite_scores(network, features, views):
    model = make_estimator(network, views=views).fit(features, Y[: len(features), :1])
    scores = model.decision_function(features + 1)
    assert scores.shape == (len(features), 1) and np.isfinite(scores).all()


def test_a_large_offset_in_a_column_costs_no_precision():
    expected, shifted = (
        make_estimator(views=(3, 4)).fit(Z, Y).decision_function(Z) for Z in (X[:, :7], X[:, :7] + 1e8)
    )
    np.testing.assert_allclose(shifted, expected, atol=1e-4)


def test_random_state_determines_scores():
    scores = [make_estimator(random_state=seed).fit(X, Y).decision_function(X) for seed in (1, 1, 2)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert abs(scores[0] - scores[2]).max() > 0.01


def test_shared_work_does_not_change_scores():
    work = SharedWork()
    for params in ({}, {"shared_weight": 10}, {"views": None}):
        shared, alone = make_estimator(**params).fit(X, Y, work), make_estimator(**params).fit(X, Y)
        np.testing.assert_array_equal(shared.decision_function(X), alone.decision_function(X))


@EVERY_NETWORK
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_fit_restores_torch_global_state(network, mode):
    random_state, tiny = torch.get_rng_state(), sys.float_info.min
    with mode():
        before = torch.is_grad_enabled()
        make_estimator(network).fit(X, Y).predict(X)
        assert torch.is_grad_enabled() == before
    assert torch.equal(torch.get_rng_state(), random_state)
    assert tiny / 2 > 0


@pytest.mark.parametrize("params", [{"learning_rate": 100}, {"private_weight": 1e38}])
def test_divergence_names_the_parameter(params):
    with pytest.raises(DivergenceError, match=next(iter(params))):
        make_estimator(**params).fit(X, Y)


@pytest.mark.parametrize(
    "params",
    [{"epochs": 0}, {"width": 1.5}, {"shared_weight": -1}, {"learning_rate": 0}, {"random_state": -1}],
)
def test_invalid_parameter_error_names_parameter(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_estimator(**params).fit(X, Y)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_unavailable_device_raises_input_error(device):
    with pytest.raises(InputError, match=f"device={device!r} cannot be used"):
        make_estimator(device=device).fit(X, Y)


def test_after_warm_up_a_fit_compiles_nothing_and_imports_nothing_slow():
    script = f"""
import sys
import numpy as np
import {compiled.__name__} as loops
from benchmlml_baselines.deep.mmfa import MMFA
from benchmlml_mmsfi.model import MMSFIC

LOOPS = loops.apply_adam_step, loops.add_sparse_product, loops.apply_sparse_adam_step

def count_signatures():
    return [len(loop.signatures) for loop in LOOPS]

X = np.eye(200)
MMSFIC().warm_up()
before = count_signatures()
for model in (MMSFIC(epochs=1), MMFA(epochs=1)):
    model.fit(X, X[:, :2]).predict(X)
assert count_signatures() == before
assert not {{"torch._dynamo", "sympy", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
