"""The checks. Each declares its name, the expected behaviour and a remedy, and raises what happened."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.base import clone

from benchmlml.checks.fixtures import SEED, EstimatorUnderTest, FittedCase, call_fit, make_easy_dataset
from benchmlml.errors import UnsupportedDataError
from benchmlml.evaluation.measurement import seed_global_generators
from benchmlml.evaluation.metrics import compute_average_precision
from benchmlml.kit.arrays import Array, dense
from benchmlml.kit.validation import LabelledRows

_DOUBLE_TOLERANCE = 1e-9
_HIDDEN_VALUE_TOLERANCE = 1e-6
_FLOAT32_TOLERANCE = 1e-4
_SOLVER_TOLERANCE = 1e-2  # Libraries often pass sparse input to an iterative solver.
_OUTPUT_METHODS = ("predict", "decision_function", "predict_proba")

type Check = Callable[[EstimatorUnderTest], None]


class CheckFailure(Exception):
    """The message describes what happened instead of the expected behaviour."""


class NotApplicable(Exception):
    """The message gives the reason why the check does not apply to the algorithm."""


@dataclass(frozen=True)
class Rule:
    """A check, with the sentences that explain its failure."""

    expected: str
    remedy: str
    check: Check


RULES: dict[str, Rule] = {}


def _register_rule(name: str, expected: str, remedy: str) -> Callable[[Check], None]:
    def register(check: Check) -> None:
        RULES[name] = Rule(expected, remedy, check)

    return register


def _require_equal_scores(first: Array, second: Array, tolerance: float, condition: str = "") -> None:
    difference = np.abs(first - second).max()
    if difference > tolerance * max(np.abs(first).max(), np.abs(second).max()):
        raise CheckFailure(f"The scores differ by up to {difference:.3g}{condition}.")


@_register_rule(
    "outputs",
    "fit returns the estimator; predict returns a dense rows x labels array of 0/1; decision_function or "
    "predict_proba returns scores of that shape.",
    "End fit with `return self`, and return numpy arrays with one row per instance and one column per label.",
)
def _check_outputs(subject: EstimatorUnderTest) -> None:
    case = subject.easy_case
    estimator = subject.build_estimators(case)[0]
    if (result := call_fit(estimator, case.copy_rows(case.inputs.training))) is not estimator:
        raise CheckFailure(f"fit returned {result!r}.")
    for method in (name for name in _OUTPUT_METHODS if hasattr(estimator, name)):
        output = getattr(estimator, method)(case.copy_rows(case.test).X)
        for array in output if isinstance(output, list) and method == "predict_proba" else [output]:
            if type(array) is not np.ndarray:
                raise CheckFailure(f"{method} returned a {type(array).__name__}.")


@_register_rule(
    "finite-scores",
    "The scores are finite with all-zero rows, identical rows, constant features and two identical labels.",
    "Guard each division by a norm, a distance or a deviation, and regularise matrices that can be singular.",
)
def _check_finite_scores(subject: EstimatorUnderTest) -> None:
    dataset = make_easy_dataset()
    dataset.X[:2] = 0
    dataset.X[10:30] = dataset.X[30]
    dataset.X[2:, 0], dataset.X[:, -1] = 1, 0
    dataset.Y[:, 1] = dataset.Y[:, 0]
    subject.fit_case(dataset)


@_register_rule(
    "inputs-unchanged", "fit and predict do not modify X and Y.", "Work on copies: `X = X / 2`, not `X /= 2`."
)
def _check_inputs_unchanged(subject: EstimatorUnderTest) -> None:
    case = subject.easy_case
    for use_sparse in (False, True) if _accepts_sparse(subject) else (False,):
        estimator = subject.build_estimators(case)[0]
        originals = {"training": case.copy_rows(case.inputs.training), "test": case.copy_rows(case.test)}
        training, test = copies = [
            LabelledRows(sparse.csr_array(rows.X) if use_sparse else rows.X.copy(), rows.Y.copy())
            for rows in originals.values()
        ]
        try:
            call_fit(estimator, training)
            for method in (name for name in _OUTPUT_METHODS if hasattr(estimator, name)):
                getattr(estimator, method)(test.X)
        except Exception:
            if not use_sparse:  # An error on sparse input is reported by the check "sparse-input".
                raise
        for (part, original), rows in zip(originals.items(), copies, strict=True):
            for name in ("X", "Y"):
                if not np.array_equal(dense(getattr(rows, name)), getattr(original, name)):
                    raise CheckFailure(f"{name} of the {part} rows was modified.")


@_register_rule(
    "seeding",
    "Two fits with one random_state give the same scores, and so does fitting one estimator twice.",
    "Take a `random_state` parameter, and create the generator from it at the start of fit.",
)
def _check_seeding(subject: EstimatorUnderTest) -> None:
    case = subject.easy_case
    estimators = subject.build_estimators(case)
    for _ in range(2):
        _require_equal_scores(case.scores, case.refit_estimators(estimators).scores, _DOUBLE_TOLERANCE)


@_register_rule(
    "label-order",
    "The output columns are in the order of the columns of Y, when labels copy features.",
    "If labels are chained, grouped or sorted, restore the order of Y in the outputs.",
)
def _check_label_order(subject: EstimatorUnderTest) -> None:
    if subject.is_trivial_baseline:
        raise NotApplicable('The algorithm is tagged "floor", so it may ignore the features.')
    dataset = make_easy_dataset(600, (0.3, 0.5, 0.4))
    for order in ([0, 1, 2], [2, 0, 1]):
        case = subject.fit_case(replace(dataset, Y=dataset.Y[:, order]))
        for name, output in zip(("scores", "predictions"), case.compute_outputs(), strict=True):
            # For each label, how much higher each column is in its positive rows than in its negative rows.
            lift = np.array(
                [output[mask].mean(axis=0) - output[~mask].mean(axis=0) for mask in case.test.Y.T == 1]
            )
            for label in np.flatnonzero(lift.max(axis=1) > np.maximum(lift.diagonal(), 0)):
                raise CheckFailure(f"Label {label} appears in column {lift[label].argmax()} of the {name}.")


@_register_rule(
    "constant-labels",
    "The scores are finite when one label is always positive in training and another is always negative.",
    "Give such a label a constant score instead of fitting a classifier to one class.",
)
def _check_constant_labels(subject: EstimatorUnderTest) -> None:
    dataset = make_easy_dataset()
    dataset.Y[:, 1], dataset.Y[:, 2] = 1, 0
    subject.fit_case(dataset)


@_register_rule(
    "single-label",
    "A Y with one column is accepted.",
    "Keep Y two-dimensional, and guard code that needs a pair of labels.",
)
def _check_single_label(subject: EstimatorUnderTest) -> None:
    dataset = make_easy_dataset()
    subject.fit_case(replace(dataset, Y=dataset.Y[:, :1]))


def _accepts_sparse(subject: EstimatorUnderTest) -> bool:
    return subject.needs.isdisjoint({"dense", "dataframe"})


@_register_rule(
    "sparse-input",
    "A CSR matrix gives the same scores as the equal dense matrix.",
    'Handle scipy.sparse.csr_array, or set `needs = ("dense",)` on the class so that runs convert it.',
)
def _check_sparse_input(subject: EstimatorUnderTest) -> None:
    if not _accepts_sparse(subject):
        raise NotApplicable("The algorithm declares that it needs dense input.")
    dataset = make_easy_dataset()
    sparse_case = subject.fit_case(replace(dataset, X=sparse.csr_array(dataset.X)))
    _require_equal_scores(subject.easy_case.scores, sparse_case.scores, _SOLVER_TOLERANCE)


@_register_rule(
    "views",
    "The algorithm runs on three views of unequal widths, and on one view.",
    'Split X by `views`, the column counts. To reject one view, set `needs = ("multi-view",)` on the class.',
)
def _check_views(subject: EstimatorUnderTest) -> None:
    dataset = make_easy_dataset()
    subject.fit_case(replace(dataset, views=(9, 2, 5)))
    try:
        subject.fit_case(replace(dataset, views=(16,)))
    except UnsupportedDataError:
        return


@_register_rule(
    "row-independence",
    "A row has the same scores alone as in any batch of test rows, with and without a view mask.",
    "Take every statistic from the training rows. Disable dropout and batch statistics for prediction.",
)
def _check_row_independence(subject: EstimatorUnderTest) -> None:
    _compare_batches(subject.easy_case, "")
    if subject.easy_case.accepts_keyword("view_mask") or subject.easy_case.accepts_keyword(
        "view_mask", ["predict"]
    ):
        _compare_batches(
            subject.fit_case(replace(make_easy_dataset(), is_incomplete=True)), " with a view mask"
        )


def _compare_batches(case: FittedCase, condition: str) -> None:
    batches = [*(slice(index, index + 1) for index in range(6)), slice(6, 13), slice(13, None)]
    batch_scores = np.vstack([case.compute_outputs(rows)[0] for rows in batches])
    _require_equal_scores(case.scores, batch_scores, _FLOAT32_TOLERANCE, condition)


@_register_rule(
    "hidden-values",
    "The algorithm runs with masks, and no value behind a mask that it takes changes any output.",
    "Apply view_mask and label_mask in every statistic and loss term, or remove the parameter from the "
    "signature, so that runs impute the hidden values and reports say so.",
)
def _check_hidden_values(subject: EstimatorUnderTest) -> None:
    if "dataframe" in subject.needs:
        raise NotApplicable("The algorithm needs the raw table, in which a hidden view is NaN.")
    case = subject.fit_case(replace(make_easy_dataset(), is_incomplete=True))
    expected_scores, expected_predictions = case.compute_outputs()
    views, inputs = case.inputs.preprocessor.views, case.inputs
    random = np.random.RandomState(2)

    def randomize_views(rows: LabelledRows) -> LabelledRows:
        is_hidden = ~np.repeat(np.asarray(rows.view_mask), views, axis=1)
        return replace(rows, X=rows.X + is_hidden * 3 * random.rand(*is_hidden.shape))

    def randomize_labels(rows: LabelledRows) -> LabelledRows:
        return replace(
            rows, Y=np.where(np.asarray(rows.label_mask), rows.Y, random.rand(*rows.Y.shape) < 0.5)
        )

    # A run erases hidden values first, so they are changed here in the arguments of the estimator itself.
    variants = {}
    for name, randomize in (("view_mask", randomize_views), ("label_mask", randomize_labels)):
        if case.accepts_keyword(name):
            validation = inputs.validation and randomize(inputs.validation)
            changed = replace(
                case, inputs=replace(inputs, training=randomize(inputs.training), validation=validation)
            )
            seed_global_generators(SEED)
            variants[f"{name} of fit"] = changed.refit_estimators(subject.build_estimators(case))
    if case.accepts_keyword("view_mask", ["predict"]):
        variants["view_mask of the test rows"] = replace(case, test=randomize_views(case.test))
    for name, variant in variants.items():
        scores, predictions = variant.compute_outputs()
        condition = f" when the values behind the {name} change"
        _require_equal_scores(expected_scores, scores, _HIDDEN_VALUE_TOLERANCE, condition)
        if (predictions != expected_predictions).any():
            raise CheckFailure(f"The predictions differ{condition}.")


@_register_rule(
    "clone",
    "sklearn.base.clone returns an equal estimator, and fit does not change the parameters.",
    "Let __init__ only store each argument under its own name. End the name of each fitted attribute with _.",
)
def _check_clone(subject: EstimatorUnderTest) -> None:
    case = subject.easy_case
    unfitted = subject.build_estimators(case)[0]
    call_fit(estimator := clone(unfitted), case.copy_rows(case.inputs.training))
    for name, value in clone(estimator).get_params().items():
        if repr(value) != repr(expected := unfitted.get_params()[name]) and " at 0x" not in repr(value):
            raise CheckFailure(
                f"The parameter {name} was {expected!r}, and is {value!r} after fit and clone."
            )


@_register_rule(
    "pickle",
    "A fitted estimator gives the same scores after pickling.",
    "Store no lambda, local class, generator or open file on the estimator.",
)
def _check_pickle(subject: EstimatorUnderTest) -> None:
    case = subject.easy_case
    restored = case.replace_estimators(pickle.loads(pickle.dumps(case.adapter.estimators)))
    _require_equal_scores(case.scores, restored.scores, _DOUBLE_TOLERANCE)


@_register_rule(
    "beats-frequency",
    "The average precision is higher than that of ranking labels by frequency, when labels copy features.",
    'A higher score must mean a more probable label. Register a trivial baseline with tags=["floor"].',
)
def _check_beats_frequency(subject: EstimatorUnderTest) -> None:
    if subject.is_trivial_baseline:
        raise NotApplicable('The algorithm is tagged "floor".')
    case = subject.fit_case(make_easy_dataset(600))
    Y = case.test.Y
    frequencies = np.tile(case.inputs.training.Y.mean(axis=0), (len(Y), 1))
    actual, baseline = (compute_average_precision(Y, scores, Y) for scores in (case.scores, frequencies))
    if actual < baseline + 0.02:
        raise CheckFailure(
            f"The average precision is {actual:.3f}, and that of the frequencies {baseline:.3f}."
        )
