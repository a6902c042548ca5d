"""The results for one dataset: per-label metrics, out-of-fold scores and the test over folds."""

from dataclasses import replace

import baycomp
import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from benchmlml import InputError
from benchmlml.api.results import Results
from benchmlml.results.records import FoldOutputs
from tests.helpers.result_sets import AP, edit_dataset, fail_tasks, make_result_set

NAMES = ["=cmd()", "fold", "rare"]
RANDOM = np.random.default_rng(0)
Y = np.column_stack([RANDOM.random((60, 2)) < 0.4, np.arange(60) == 4])
SCORES = Y + RANDOM.normal(0, 0.5, Y.shape)
FOLDS = [np.arange(fold, 60, 3) for fold in range(3)]


def make_results(label_mask=None):
    def attach_outputs(task):
        rows = FOLDS[task.fold]
        mask = None if label_mask is None else label_mask[rows]
        outputs = FoldOutputs(0, task.fold, rows, Y[rows], mask, SCORES[rows], SCORES[rows] > 0.5)
        return replace(task, load_outputs=lambda: outputs)

    result_set = make_result_set({"a": [0.8], "b": [0.7]})
    result_set = edit_dataset(result_set, "d0", row_count=60, label_count=3, label_names=NAMES)
    return Results(replace(result_set, tasks=list(map(attach_outputs, result_set.tasks))))


def test_label_metrics_are_scikit_learns():
    frame = make_results().get_label_metrics("a", "d0")
    assert (frame.index.tolist(), frame.columns.tolist()) == (
        NAMES,
        ["support", "precision", "recall", "f1", "auc"],
    )
    expected = precision_recall_fscore_support(Y, SCORES > 0.5, average=None)
    np.testing.assert_allclose(frame[["precision", "recall", "f1", "support"]].T, expected)
    aucs = np.mean([roc_auc_score(Y[rows, :2], SCORES[rows, :2], average=None) for rows in FOLDS], axis=0)
    np.testing.assert_allclose(frame.auc, [*aucs, roc_auc_score(Y[FOLDS[1], 2], SCORES[FOLDS[1], 2])])


def test_hidden_test_labels_are_not_counted():
    is_observed = np.arange(60) >= 30
    frame = make_results(np.tile(is_observed[:, None], 3)).get_label_metrics("a", "d0")
    expected = precision_recall_fscore_support(Y[30:, :2], SCORES[30:, :2] > 0.5, average=None)
    np.testing.assert_allclose(frame[["precision", "recall", "f1", "support"]][:2].T, expected)
    assert frame.loc["rare", ["recall", "auc"]].isna().all()


def test_predictions_are_in_the_order_of_the_rows():
    frame = make_results().get_predictions("a", "d0")
    assert frame.columns.tolist() == ["row", "repeat", "fold", "=cmd()", "fold-2", "rare"]
    assert (frame.row.tolist(), frame.fold.tolist()) == (list(range(60)), [0, 1, 2] * 20)
    np.testing.assert_array_equal(frame.iloc[:, 3:], SCORES)


def test_missing_outputs_are_a_clear_error():
    results = Results(fail_tasks(make_results().result_set, algorithm="b", fold=1))
    with pytest.raises(InputError, match="its status is 'error'"):
        results.get_predictions("b", "d0")
    with pytest.raises(InputError, match="Unknown dataset 'd1'"):
        results.get_label_metrics("a", "d1")
    assert [name for name in results.tables() if name.startswith("labels")] == ["labels-a"]


def test_the_report_names_absent_labels_and_keeps_names_from_being_formulas(tmp_path):
    results = Results(replace(make_results().result_set, displayed_metrics=[AP]))
    assert "Absent from the test rows of some fold: rare." in str(results)
    results.write_report(tmp_path, figure_formats="svg")
    assert "\n'=cmd()," in (tmp_path / "tables/labels-a.csv").read_text("utf-8")
    assert ">rare (1)<" in (tmp_path / "figures/labels.svg").read_text("utf-8")


def test_the_test_over_folds_is_the_corrected_t_test_with_holms_adjustment():
    values = dict(
        zip("abc", np.random.default_rng(1).normal([[0.8], [0.795], [0.6]], 0.01, (3, 5)), strict=True)
    )
    result_set = make_result_set({name: [0] for name in values}, folds=5)
    tasks = [replace(task, metrics={AP: values[task.algorithm][task.fold]}) for task in result_set.tasks]
    results = Results(replace(result_set, tasks=tasks, displayed_metrics=[AP]))
    table = results.tables()[f"folds-{AP}"]
    assert table.Verdict.to_dict() == {"b": "indistinguishable", "c": "worse"}
    # The largest of the three p-values is not adjusted.
    expected = 2 * min(baycomp.CorrelatedTTest.probs(values["a"], values["b"]))
    assert table.loc["b", "Holm p"] == pytest.approx(expected)
    assert "Indistinguishable from it: b (" in " ".join(str(results).split())
    assert "No test is possible" not in str(results)


@pytest.mark.parametrize(("split", "is_tested"), [("holdout", True), ("given", False)])
def test_repeats_count_only_if_they_draw_new_splits(split, is_tested):
    result_set = make_result_set({"a": [0.8], "b": [0.7]})
    tasks = [replace(task, repeat=task.fold, fold=0) for task in result_set.tasks]
    protocol = replace(result_set.protocol, split=split, repeats=3)
    assert (
        f"folds-{AP}" in Results(replace(result_set, tasks=tasks, protocol=protocol)).tables()
    ) == is_tested
