"""Integrity, merging and selection of stored results."""

import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import benchmlml
from benchmlml.evaluation.protocol import Protocol
from benchmlml.results.reader import list_protocols, load_result_set
from benchmlml.results.records import JobResult
from benchmlml.results.store import Store
from tests.helpers.stores import execute_sql, write_store
from tests.helpers.workspace import drop_timing_columns

EDIT_COVERAGE = "UPDATE results SET record = json_set(record, '$.metrics.coverage', 0.001) WHERE rowid = 2"
SWAP_SPLITS = "UPDATE splits SET arrays = (SELECT arrays FROM splits WHERE rowid = 2)"
SWAP_OUTPUTS = "UPDATE outputs SET arrays = (SELECT arrays FROM outputs WHERE rowid = 2)"


@pytest.fixture
def directory(tmp_path):
    return write_store(tmp_path / "stored", 2, 2, 2)


def make_dataset(seed, **options):
    source = benchmlml.load_dataset("causal", rows=30, seed=seed)
    return benchmlml.Dataset(source.X, source.Y, **options)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (EDIT_COVERAGE, "coverage.*0.001"),
        (EDIT_COVERAGE.replace("SET", "SET checksum = NULL,"), "coverage.*0.001"),
        ("UPDATE results SET record = json_remove(record, '$.metrics.one_error')", "one_error.*nan"),
        ("UPDATE results SET record = json_set(record, '$.fit_seconds', 0.001)", "edited"),
        ("UPDATE results SET status = 'unsupported' WHERE rowid = 1", "edited"),
        (
            "UPDATE runs SET plan = json_set(plan, '$.datasets[0].info.floor.coverage', 1)",
            "manifest of run 1",
        ),
    ],
)
def test_an_edited_record_is_an_error_without_verify(directory, statement, message):
    execute_sql(directory, statement)
    with pytest.raises(benchmlml.InputError, match=message):
        benchmlml.load_results(directory)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (SWAP_SPLITS, "differs from its checksum"),
        (f"{SWAP_SPLITS}, checksum = NULL", "not those that were run"),
        (SWAP_OUTPUTS, "differs from its checksum"),
        (f"{SWAP_OUTPUTS}, checksum = NULL", "but its scores give"),
        ("UPDATE outputs SET arrays = substr(arrays, 1, 99), checksum = NULL", "damaged"),
        ("UPDATE outputs SET arrays = 7", "damaged"),
        ("DELETE FROM outputs", "missing"),
    ],
)
def test_verify_detects_damaged_arrays(directory, statement, message):
    load_result_set([directory], verify=True)
    execute_sql(directory, statement)
    with pytest.raises(benchmlml.InputError, match=message):
        load_result_set([directory], verify=True)


def test_every_command_rejects_edited_and_conflicting_results(workspace):
    first, copy = (write_store(workspace.directory / name, 2, 2, 2) for name in ("first", "copy"))
    other = write_store(workspace.directory / "other", 2, 2, 2, score_seed=1)
    assert len(load_result_set([first, copy, first / "../first"]).tasks) == 8
    execute_sql(copy, EDIT_COVERAGE)
    for command in (["report"], ["export"], ["leaderboard", "-o", "page"]):
        assert "edited" in workspace.run_command(*command, copy, status=2).stderr
        message = workspace.run_command(*command, first, other, status=2).stderr
        assert all(text in message for text in ("Conflicting", "method-0", str(first), str(other)))


def test_a_run_recomputes_exactly_the_damaged_tasks(workspace):
    workspace.run_models("A", folds=3)
    expected, directory = drop_timing_columns(workspace.export_rows()), workspace.directory / "out"
    workspace.count_new_fits()
    last_row = "rowid = (SELECT max(rowid) FROM {})"
    for statement, fit_count in [
        (EDIT_COVERAGE, 1),
        (f"UPDATE outputs SET arrays = substr(arrays, 1, 99) WHERE {last_row.format('outputs')}", 1),
        (f"DELETE FROM outputs WHERE {last_row.format('outputs')}", 1),
        (SWAP_SPLITS, 0),
    ]:
        execute_sql(directory, statement)
        messages = workspace.run_models("A", folds=3).stderr
        assert workspace.count_new_fits()["A"] == fit_count
        assert ("will be recomputed: 1" in messages) == bool(fit_count)
        assert len(load_result_set([directory], verify=True).tasks) == 3
    assert drop_timing_columns(workspace.export_rows()) == expected


def test_a_success_is_never_replaced(directory):
    before = load_result_set([directory]).tasks
    with Store(directory, create=True) as store:
        store.add_results(1, [(key, JobResult("error", before[0].machine)) for key in store.read_statuses()])
    assert load_result_set([directory]).tasks == before


def test_runs_merge_only_where_data_splits_and_protocol_agree(tmp_path):
    def run_into(name, algorithms, data_seed=0, test_rows=(0, 1, 2), **settings):
        data = make_dataset(data_seed, name="mine", given_splits=[test_rows])
        benchmlml.run(algorithms, data, split="given", output=tmp_path / name, jobs=1, **settings)
        return tmp_path / name

    first = run_into("first", ["prior", DecisionTreeClassifier(max_depth=1)])
    second = run_into("second", ["prior", "ridge", DecisionTreeClassifier(max_depth=2)])
    names = ["prior", "DecisionTreeClassifier (first)", "ridge", "DecisionTreeClassifier (second)"]
    assert list(benchmlml.load_results(first, second).to_frame()["algorithm"]) == names
    with pytest.raises(
        benchmlml.InputError, match=r"seed is 0 in .*first but 4 in .*third; .*'mine' have checksum"
    ):
        benchmlml.load_results(first, run_into("third", "prior", data_seed=1, seed=4))
    with pytest.raises(benchmlml.InputError, match="the splits of 'mine'"):
        benchmlml.load_results(first, run_into("fourth", "prior", test_rows=(3, 4)))


def test_unnamed_datasets_and_missing_rate_variants_do_not_supersede_each_other(tmp_path):
    options = {"folds": 2, "split": "random", "output": tmp_path, "jobs": 1}
    for dataset in (make_dataset(0), make_dataset(1), "causal[rows=30,seed=2]"):
        benchmlml.run("prior", dataset, **options)
    benchmlml.run("prior", "causal[rows=30,seed=2,missing_labels=0.5]", **options)
    result_set = load_result_set([tmp_path])
    assert len({info.name for info in result_set.datasets}) == 4
    assert len(result_set.tasks) == 8
    assert len(list_protocols(tmp_path)) == 1


def test_superseded_results_are_announced_listed_and_selectable(workspace):
    directory = workspace.directory / "out"
    assert "supersedes" not in workspace.run_models("A").stderr + workspace.run_models("B").stderr
    original = load_result_set([directory]).tasks
    assert "supersedes the stored results with folds=2 (now 3)" in workspace.run_models("A", folds=3).stderr
    workspace.write_file("helper.py", "NOISE = 9\n")
    assert "results of models.py:A (changed code" in workspace.run_models("A", folds=3).stderr

    def summarize_protocols():
        return [
            (item.number, item.protocol.folds, len(item.algorithms), item.task_count, item.is_current)
            for item in list_protocols(directory)
        ]

    assert summarize_protocols() == [(1, 2, 2, 4, False), (2, 3, 1, 3, False), (3, 3, 1, 3, True)]
    assert load_result_set([directory], protocol=1).tasks == original
    assert load_result_set([directory], protocol=Protocol(folds=2, split="random")).tasks == original
    assert load_result_set([directory], protocol=2).tasks != load_result_set([directory]).tasks
    workspace.write_file("helper.py", "NOISE = 1\n")
    workspace.run_models("C")
    assert summarize_protocols() == [(1, 2, 3, 6, True), (2, 3, 1, 3, False), (3, 3, 1, 3, False)]
    for invalid, message in [
        (0, "between 1 and 3"),
        (4, "between 1 and 3"),
        (Protocol(), "no results under"),
    ]:
        with pytest.raises(benchmlml.InputError, match=message):
            load_result_set([directory], protocol=invalid)


def test_only_default_metrics_are_displayed_unless_others_are_requested(directory):
    assert len(load_result_set([directory]).displayed_metrics) == 10
    result_set = load_result_set([directory], metrics=["macro_average_precision", "coverage"])
    assert result_set.displayed_metrics == ["macro_average_precision", "coverage"]
    assert all(0 < task.metrics["macro_average_precision"] <= 1 for task in result_set.tasks)
    assert "top_k_auc" not in result_set.metrics


def test_outputs_can_be_read_after_a_run_without_an_output_directory():
    data = make_dataset(0, name="mine")
    result_set = benchmlml.run("prior", data, folds=3, split="modulo", jobs=1).result_set
    folds = list(pickle.loads(pickle.dumps(result_set)).read_outputs("prior", "mine"))
    assert [outputs.fold for outputs in folds] == [0, 1, 2]
    assert sorted(np.concatenate([outputs.test_indices for outputs in folds])) == list(range(30))
    for outputs in folds:
        assert np.array_equal(outputs.test_labels, data.Y[outputs.test_indices])
        assert outputs.scores[0] == pytest.approx(
            np.delete(data.Y, outputs.test_indices, axis=0).mean(axis=0)
        )
    with pytest.raises(benchmlml.InputError, match="Did you mean 'prior'"):
        result_set.read_outputs("prio", "mine")
