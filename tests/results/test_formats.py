"""The stores in format-1/ and format-2/ were written by the first version of each format."""

import io
import math
import shutil
import sqlite3
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.metrics import hamming_loss, label_ranking_loss

import benchmlml
from benchmlml.data.split import Split
from benchmlml.evaluation.protocol import Protocol
from benchmlml.results import store as store_module
from benchmlml.results.array_archive import pack_outputs, unpack_outputs
from benchmlml.results.manifest import AlgorithmEntry, RunManifest
from benchmlml.results.reader import load_result_set
from benchmlml.results.records import AlgorithmInfo, JobResult, Machine, TaskDetails
from benchmlml.results.serialization import decode_manifest, decode_result, encode_manifest, encode_result
from benchmlml.results.store import Store
from benchmlml.results.stored_split import StoredSplit
from tests.helpers.data import TESTS
from tests.helpers.stores import execute_sql, write_store


def copy_fixture(store_format, tmp_path):
    return shutil.copytree(TESTS / f"results/format-{store_format}", tmp_path / "copy")


def assert_has_exported_rows(result_set, directory):
    expected = pd.read_csv(directory / "export.csv")
    actual = pd.read_csv(io.StringIO(benchmlml.Results(result_set).to_frame().to_csv(index=False)))
    actual = actual[actual["algorithm"].isin(expected["algorithm"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(actual[expected.columns], expected)


@pytest.mark.parametrize("store_format", [1, 2])
def test_a_released_format_opens_whole_without_write_access(store_format, tmp_path, monkeypatch):
    directory = copy_fixture(store_format, tmp_path)
    before = {path: path.read_bytes() for path in directory.iterdir()}
    # File permissions do not bind root, so SQLite itself is made to reject every write.
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro", uri=True, **options)
    )
    result_set = load_result_set([directory], verify=True)
    assert_has_exported_rows(result_set, directory)
    for task in (task for task in result_set.tasks if task.status == "ok"):
        outputs = task.load_outputs()
        is_observed = np.ones_like(outputs.predictions) if outputs.label_mask is None else outputs.label_mask
        expected = hamming_loss(outputs.test_labels[is_observed], outputs.predictions[is_observed])
        assert task.metrics["hamming_loss"] == pytest.approx(expected)
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


def test_the_format_2_fixture_keeps_its_splits_and_new_fields():
    directory = TESTS / "results/format-2"
    result_set = load_result_set([directory])
    (dataset,) = result_set.datasets
    assert (dataset.missing_views, dataset.missing_labels, dataset.is_incomplete) == (0.25, 0.5, True)
    assert len(dataset.label_names) == dataset.label_count
    tasks = {task.algorithm: task for task in result_set.tasks}
    assert tasks["ml-knn"].ignored_masks == ["view_mask", "label_mask"]
    assert any(task.history for task in tasks.values())
    with Store(directory) as store:
        split = store.read_split(store.read_runs()[0].datasets[0].splits[0].key, dataset.row_count).split
    assert [len(split.train_indices), len(split.validation_indices), len(split.test_indices)] == [28, 6, 6]
    assert split.view_mask.shape == (40, len(dataset.views))
    assert split.label_mask.shape == (40, dataset.label_count)


def test_a_run_into_a_format_1_directory_loses_nothing_and_merges(tmp_path):
    directory = copy_fixture(1, tmp_path)
    queries = ["SELECT algorithm, split, status, record FROM results", "SELECT arrays FROM outputs"]
    before = [set(execute_sql(directory, query)) for query in queries]
    benchmlml.run("ridge", "causal[labels=3,rows=24]", folds=2, tune=2, output=directory, jobs=1)
    assert execute_sql(directory, "PRAGMA user_version") == [(2,)]
    assert all(rows < set(execute_sql(directory, query)) for rows, query in zip(before, queries, strict=True))
    result_set = load_result_set([directory], verify=True)
    assert [info.name for info in result_set.algorithms] == ["ridge", "prior", "ff-mlla", "sklearn.svm:SVC"]
    assert_has_exported_rows(result_set, directory)


def test_an_edit_in_format_1_is_detected_without_a_checksum(tmp_path):
    directory = copy_fixture(1, tmp_path)
    execute_sql(directory, "UPDATE results SET record = json_replace(record, '$.metrics.coverage', 0.001)")
    with pytest.raises(benchmlml.InputError, match=r"stored coverage .* is 0\.001"):
        benchmlml.load_results(directory)


def test_a_newer_format_is_rejected_unmodified(tmp_path):
    directory = write_store(tmp_path, 1, 1, 2)
    execute_sql(directory, "PRAGMA user_version = 3")
    before = {path: path.read_bytes() for path in directory.iterdir()}
    with pytest.raises(benchmlml.InputError, match="format 3, which is newer"):
        benchmlml.load_results(directory)
    with pytest.raises(benchmlml.InputError, match="format 3, which is newer"):
        benchmlml.run("prior", "causal", output=directory)
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


def test_a_file_that_is_not_a_store_is_rejected(tmp_path):
    with pytest.raises(benchmlml.InputError, match="holds no results"):
        benchmlml.load_results(tmp_path)
    (tmp_path / "results.sqlite").touch()
    with pytest.raises(benchmlml.InputError, match="holds no results yet"):
        benchmlml.load_results(tmp_path)
    execute_sql(tmp_path, "CREATE TABLE other (a)")
    with pytest.raises(benchmlml.InputError, match="not a benchmlml result store"):
        benchmlml.run("prior", "causal", output=tmp_path)
    (tmp_path / "results.sqlite").write_text("some text, and not a database at all" * 9)
    with pytest.raises(benchmlml.InputError, match="Cannot read"):
        benchmlml.load_results(tmp_path)


def test_metrics_follow_from_the_arrays_with_only_sqlite_and_numpy(tmp_path):
    query = """SELECT splits.arrays, outputs.arrays, record ->> '$.metrics.hamming_loss'
               FROM results JOIN outputs USING (algorithm, split) JOIN splits ON key = split"""
    rows = execute_sql(write_store(tmp_path, 2, 2, 2), query)
    assert len(rows) == 8
    for split, outputs, stored_loss in rows:
        labels, outputs = np.load(io.BytesIO(split))["labels"], np.load(io.BytesIO(outputs))
        predictions = np.unpackbits(outputs["prediction_bits"], count=labels.size).reshape(labels.shape)
        scores = np.moveaxis(outputs["score_bytes"], 0, -1).copy().view("<f8")[..., 0]
        assert hamming_loss(labels, predictions) == pytest.approx(stored_loss)
        assert np.array_equal(scores > 0.5, predictions)


@given(arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_outputs_survive_bit_for_bit(scores):
    for matrix in (scores, scores.T):
        actual_scores, actual_predictions = unpack_outputs(pack_outputs(matrix, matrix > 0))
        assert actual_scores.tobytes() == matrix.tobytes()
        assert np.array_equal(actual_predictions, matrix > 0)


def test_a_store_takes_under_four_and_a_half_bytes_per_cell_with_exact_metrics(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    data = benchmlml.Dataset(X, X @ rng.normal(size=(10, 60)) + rng.normal(size=(3000, 60)) > 4)
    results = benchmlml.run("ridge", data, folds=2, split="random", output=tmp_path, jobs=1)
    assert (tmp_path / "results.sqlite").stat().st_size <= 4.5 * data.Y.size
    for task in results.result_set.tasks:
        outputs = task.load_outputs()
        recomputed = benchmlml.score(outputs.test_labels, outputs.scores, outputs.predictions)
        assert task.metrics == {name: recomputed[name] for name in task.metrics}
        rows = np.flatnonzero(outputs.test_labels.any(axis=1))
        expected = label_ranking_loss(outputs.test_labels[rows], outputs.scores[rows])
        assert task.metrics["ranking_loss"] == pytest.approx(expected, abs=1e-12)


def test_an_archive_beyond_the_blob_limit_is_stored_in_chunks(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def connect_with_small_limit(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2000)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_with_small_limit)
    with pytest.raises(benchmlml.InputError, match="too big"):
        write_store(tmp_path / "whole", 1, 1, 2)
    monkeypatch.setattr(store_module, "CHUNK_BYTES", 200)
    directory = write_store(tmp_path / "chunked", 1, 1, 2)
    assert len(load_result_set([directory], verify=True).tasks) == 2
    execute_sql(directory, "DELETE FROM chunks WHERE position = 5")
    with pytest.raises(benchmlml.InputError, match="damaged"):
        load_result_set([directory], verify=True)


def test_every_part_of_a_split_enters_its_key_and_survives_storage():
    rng = np.random.default_rng(0)
    data = benchmlml.Dataset(rng.random((9, 2)), rng.random((9, 3)) < 0.5, views=[1, 1])
    base = Split.from_test_indices(9, [7, 8])
    shorter = replace(base, train_indices=np.arange(5))
    splits = [
        base,
        shorter,
        replace(shorter, validation_indices=np.array([5])),
        replace(shorter, validation_indices=np.array([6])),
        *(replace(base, view_mask=np.arange(18).reshape(9, 2) != index) for index in (0, 1)),
        *(replace(base, label_mask=np.arange(27).reshape(9, 3) != index) for index in (0, 26)),
    ]
    stored = [StoredSplit.from_dataset(data, split) for split in splits]
    keys = [item.compute_key(data.checksum, 0) for item in stored]
    assert len(set(keys)) == len(splits)
    for item, key in zip(stored, keys, strict=True):
        restored = StoredSplit.from_bytes(item.to_bytes(), 9)
        assert restored.compute_key(data.checksum, 0) == key
        np.testing.assert_equal(vars(restored.split), vars(item.split))


def test_every_field_of_a_result_survives_serialization():
    details = TaskDetails(
        **dict.fromkeys(["fit_seconds", "predict_seconds", "peak_memory_mb", "peak_device_memory_mb"], 1.5),
        **{name: ["é"] for name in ("warnings", "notes", "ignored_masks")},
        tune_seconds=0.0,
        params={"seed": 2**80, "layers": [1, None], "": ""},
        metrics={"coverage": 0.1 + 0.2},
        excluded_row_count=3,
        message="cannot open b\udcffd.txt",
        traceback="line\nline",
        history={"loss": [1.0, math.inf]},
        candidate_count=4,
    )
    assert all(getattr(details, item.name) != getattr(TaskDetails(), item.name) for item in fields(details))
    result = JobResult("error", Machine("cpu", "Linux", 1, "cuda", "H100"), details, None, {"a.json": "0f"})
    assert decode_result("error", encode_result(result)) == result
    diverged = replace(result, details=TaskDetails(history={"loss": [math.nan]}))
    assert math.isnan(decode_result("ok", encode_result(diverged)).details.history["loss"][0])


def test_a_citation_that_registration_accepts_can_be_read_back():
    citation = benchmlml.Citation(["A. Author"], "Title", "Venue", "in press", kind="book")
    entry = AlgorithmEntry(AlgorithmInfo("a", citation=citation), ["a"], "a", "a", "")
    assert (
        decode_manifest(encode_manifest(RunManifest(Protocol(), [entry], []))).algorithms[0].info.citation
        == citation
    )


@pytest.mark.parametrize("record", ["[]", "null", '{"machine": 1}', "{", '{"machine": {}, "metrics": []}'])
def test_a_malformed_record_is_an_input_error(tmp_path, record):
    execute_sql(write_store(tmp_path, 1, 1, 2), "UPDATE results SET record = ?", record)
    with pytest.raises(benchmlml.InputError, match=r"Cannot read|damaged"):
        benchmlml.load_results(tmp_path)
    with Store(tmp_path) as store:
        assert not store.find_finished_tasks(store.read_runs()[0].task_keys)
