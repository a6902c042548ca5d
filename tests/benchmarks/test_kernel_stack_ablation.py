"""The average precision of kernel-stack without each of its parts, on the development datasets."""

from collections import defaultdict
from dataclasses import replace
from unittest import mock

import numpy as np

import benchmlml
from benchmlml.evaluation.partitions import prepare_rows, prepare_training_input
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import make_outer_splits
from benchmlml_kernel_stack import stacker, targets
from benchmlml_kernel_stack.learners import Learners
from benchmlml_kernel_stack.model import KernelStack
from tests.helpers.data import load_real_dataset

FIVE_FOLD_DATASETS = ["emotions", "flags", "foodtruck", "cal500", "birds", "medical", "enron", "yeast-mv"]
ONE_FOLD_DATASETS = ["arts", "health", "slashdot", "corel5k", "espgame-5v"]
REMOVED_LEARNERS = {
    "without rules": "rules",
    "without label sets": "label sets",
    "without view learners": "view",
}


class Fold:
    """One split. Variants of the stacker reuse the learners' scores of the first fit."""

    def __init__(self, data, split):
        prepared = prepare_training_input(data, split, "auto", ())
        self.training, self.views = prepared.training, prepared.preprocessor.views
        self.test = prepare_rows(data, split, split.test_indices, prepared.preprocessor)

    def compute_precision(self, scores):
        return benchmlml.score(self.test.Y, scores, self.test.Y, ["average_precision"])["average_precision"]

    def evaluate_model(self):
        training, self.model = self.training, KernelStack(self.views)
        self.model.fit(training.X, training.Y, view_mask=training.view_mask, label_mask=training.label_mask)
        return self.compute_precision(self.model.predict_proba(self.test.X, view_mask=self.test.view_mask))

    def evaluate_variants(self):
        fit_pairs, compute_probabilities = stacker.Stacker.fit_pairs, stacker.Stacker.compute_probabilities
        with (
            mock.patch.object(stacker.Stacker, "fit_pairs", wraps=fit_pairs) as fit_call,
            mock.patch.object(
                stacker.Stacker, "compute_probabilities", autospec=True, side_effect=compute_probabilities
            ) as call,
        ):
            results = {"kernel-stack": self.evaluate_model()}
        training_scores, test_scores = fit_call.call_args.args[0], call.call_args.args[1]
        fitted, names = self.model.learners_, list(self.model.learner_contributions_)

        def evaluate_without(prefix="none"):
            indices = [index for index, name in enumerate(names) if not name.startswith(prefix)]
            training, test = (
                replace(part, scores=[part.scores[i] for i in indices])
                for part in (training_scores, test_scores)
            )
            with (
                mock.patch.object(Learners, "fit_leave_one_out", return_value=(fitted, training)),
                mock.patch.object(Learners, "compute_scores", return_value=test),
                mock.patch.object(Learners, "list_names", return_value=[names[i] for i in indices]),
            ):
                return self.evaluate_model()

        for variant, prefix in REMOVED_LEARNERS.items():
            has_learner = any(name.startswith(prefix) for name in names)
            results[variant] = evaluate_without(prefix) if has_learner else results["kernel-stack"]
        with mock.patch.object(stacker, "LABEL_PENALTY", 1e30):
            results["without per-label terms"] = evaluate_without()
        with mock.patch.object(stacker, "UNIT_COUNTS", (0,)):
            results["without tanh units"] = evaluate_without()
        scores = np.tile(self.model.prior_probabilities_, (len(self.test.Y), 1))
        for variant, values in (
            ("mean of the kernels", test_scores.mean_scores),
            ("one Laplacian kernel", test_scores.scores[names.index("flattened laplacian")]),
        ):
            scores[:, self.model.label_indices_] = values
            results[variant] = self.compute_precision(scores)
        return results


def test_complete_data(figure):
    precisions = defaultdict(list)
    for name in FIVE_FOLD_DATASETS + ONE_FOLD_DATASETS:
        data = load_real_dataset(name)
        splits = make_outer_splits(data, Protocol(split="modulo"), 0)[
            : 5 if name in FIVE_FOLD_DATASETS else 1
        ]
        results = [Fold(data, split).evaluate_variants() for split in splits]
        for variant in results[0]:
            precisions[variant].append(np.mean([result[variant] for result in results]))
        figure("kernel-stack on the development datasets", name, 100 * precisions["kernel-stack"][-1], "% AP")
    for variant, values in precisions.items():
        figure(
            "kernel-stack, ablation", variant, 100 * np.mean(values), "% AP", detail=f"{np.mean(values):.4f}"
        )
    assert np.mean(precisions["kernel-stack"]) > np.mean(precisions["mean of the kernels"])


def test_incomplete_data(figure):
    data = load_real_dataset("espgame-5v")
    data = benchmlml.load_dataset(data, missing_views=0.5, missing_labels=0.5)
    fold = Fold(data, make_outer_splits(data, Protocol(split="holdout"), 0)[0])
    results = fold.evaluate_variants()
    # The harness has replaced each missing view by its training mean.
    with (
        mock.patch.object(fold, "training", replace(fold.training, view_mask=None)),
        mock.patch.object(fold, "test", replace(fold.test, view_mask=None)),
    ):
        results["without view imputation"] = fold.evaluate_model()
    with mock.patch.object(targets, "impute_labels", lambda values, mask: values / np.float32(mask.mean())):
        results["without label imputation"] = fold.evaluate_model()
    for variant, value in results.items():
        figure(
            "kernel-stack, ablation on incomplete espgame-5v",
            variant,
            100 * value,
            "% AP",
            detail=f"{value:.4f}",
        )
    assert results["kernel-stack"] > results["mean of the kernels"]
