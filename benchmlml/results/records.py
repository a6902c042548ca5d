"""The records from which reports are built.

They hold only plain values, so results open without the plugins and the datasets that produced them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from benchmlml.errors import check_choices
from benchmlml.evaluation.protocol import Protocol
from benchmlml.kit.arrays import Array
from benchmlml.registry.records import Citation

type Status = Literal["ok", "error", "timeout", "out-of-memory", "unsupported"]
FAILURES: tuple[Status, ...] = ("error", "timeout", "out-of-memory")


@dataclass(frozen=True)
class Machine:
    """The hardware that ran a task. Runtimes are comparable only between equal machines.

    Attributes
    ----------
    processor, system : str
        The processor's model, and the operating system with its architecture.
    threads : int
        The number of threads available to the task.
    device : str
        The device that the estimator used, such as "cpu" or "cuda".
    gpu : str
        The GPU's model; empty if none was used.
    """

    processor: str
    system: str
    threads: int
    device: str
    gpu: str = ""


@dataclass(frozen=True)
class AlgorithmInfo:
    """One algorithm with one choice of parameters.

    Attributes
    ----------
    name : str
        The name in reports, such as ``cnsf[alpha=0.01]``.
    key : str
        The digest of its code, parameters and settings, under which its tasks are stored.
    summary, citation, provenance, tags
        As in the registered `Algorithm`.
    params : mapping
        The parameters that the user set.
    grid : mapping
        The values that tuning drew from; empty if the algorithm was not tuned.
    version : str
        The distribution and its version, or a digest of the source code.
    swept_algorithm : str
        For a point of a sweep, the name of the swept algorithm.
    sweep_point : mapping
        For a point of a sweep, the values of the varied parameters.
    display_name : str
        The name as papers print it, such as iMvWL; empty if it equals `name`.
    latex_name : str
        LaTeX source that was explicitly given for the name, and so is not escaped.
    """

    name: str
    key: str = ""
    summary: str = ""
    citation: Citation | str = ""
    provenance: str | None = None
    tags: Sequence[str] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    version: str = ""
    swept_algorithm: str = ""
    sweep_point: Mapping[str, Any] = field(default_factory=dict)
    display_name: str = ""
    latex_name: str = ""


@dataclass(frozen=True)
class DatasetInfo:
    """A dataset as it was run.

    Attributes
    ----------
    name, checksum : str
        The name in reports, and the digest of the content.
    split_count : int
        The number of tasks that one algorithm needs on this dataset.
    row_count, label_count : int
        The shape of the label matrix.
    views : sequence of int
        The number of features in each view.
    cardinality, density, distinct_label_sets
        The mean number and fraction of positive labels per row, and the number of distinct label rows.
    citation : Citation or str
        The dataset's source.
    frequency_baseline : mapping
        Each metric's mean over the splits for ranking the labels by their training frequency.
    label_names : sequence of str
        Empty for a run that was stored in format 1.
    notes : sequence of str
        What the loader inferred, excluded or converted, and what is imputed or duplicated.
    missing_views, missing_labels : float
        The fractions that the protocol hid.
    variant_of : str
        The name shared by the variants of one dataset that differ only in those fractions.
    is_incomplete : bool
        Whether any split has a view mask or a label mask.
    group_count : int
        The number of distinct groups; 0 if the dataset has none.
    has_given_repeats : bool
        Whether the dataset brings a different split for each repeat.
    """

    name: str
    checksum: str
    split_count: int
    row_count: int
    views: Sequence[int]
    label_count: int
    cardinality: float
    density: float
    distinct_label_sets: int
    citation: Citation | str = ""
    frequency_baseline: Mapping[str, float] = field(default_factory=dict)
    label_names: Sequence[str] = ()
    notes: Sequence[str] = ()
    missing_views: float = 0.0
    missing_labels: float = 0.0
    variant_of: str = ""
    is_incomplete: bool = False
    group_count: int = 0
    has_given_repeats: bool = False


class FoldOutputs(NamedTuple):
    """The stored arrays of one successful task.

    Attributes
    ----------
    repeat, fold : int
        The split's position in the protocol.
    test_indices : ndarray of int64, shape (n_test,)
        The test rows' indices in the dataset.
    test_labels : ndarray of bool, shape (n_test, n_labels)
        The true labels.
    label_mask : ndarray of bool, shape (n_test, n_labels), or None
        True where a test label is observed. None hides nothing.
    scores : ndarray of float64, shape (n_test, n_labels)
        Exactly the scores that the model returned.
    predictions : ndarray of bool, shape (n_test, n_labels)
        The predicted labels.
    """

    repeat: int
    fold: int
    test_indices: Array
    test_labels: Array
    label_mask: Array | None
    scores: Array
    predictions: Array


@dataclass(frozen=True, kw_only=True)
class TaskDetails:
    """What a worker reports about one task.

    Attributes
    ----------
    fit_seconds, predict_seconds, tune_seconds, peak_memory_mb, peak_device_memory_mb : float or None
        The task's cost; None where it was not measured.
    params : mapping
        All parameters of the final fit, including the tuned ones.
    metrics : mapping
        The value of each metric. A metric with nothing to average is absent.
    excluded_row_count : int
        The number of test rows that the ranking metrics cannot use, having no positive or no negative label.
    message, traceback : str
        The cause of a status other than "ok".
    warnings : sequence of str
        The distinct warnings that the task raised.
    notes : sequence of str
        How the estimator was adapted, such as by fitting one model per label.
    ignored_masks : sequence of str
        Those of "view_mask" and "label_mask" that the task had but the estimator's `fit` does not take.
    history : mapping
        The estimator's ``history_``.
    candidate_count : int
        The number of candidates that tuning compared; 0 if the task was not tuned.
    """

    fit_seconds: float | None = None
    predict_seconds: float | None = None
    tune_seconds: float | None = None
    peak_memory_mb: float | None = None
    peak_device_memory_mb: float | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    excluded_row_count: int = 0
    message: str = ""
    traceback: str = ""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    ignored_masks: Sequence[str] = ()
    history: Mapping[str, Sequence[float]] = field(default_factory=dict)
    candidate_count: int = 0


@dataclass(frozen=True)
class JobResult:
    """A finished task, as it passes from a worker to the store.

    Attributes
    ----------
    status : str
        "ok", "unsupported" or one of `FAILURES`.
    machine : Machine
        The hardware that ran the task.
    details : TaskDetails
        The measurements, or the cause of the failure.
    arrays : bytes or None
        For a successful task, the result of `pack_outputs`.
    dependencies : mapping
        The digest, by path, of each file or package that user code read and its key does not cover.
    """

    status: Status
    machine: Machine
    details: TaskDetails = field(default_factory=TaskDetails)
    arrays: bytes | None = None
    dependencies: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TaskResult(TaskDetails):
    """One algorithm on one split, with all fields of `TaskDetails`.

    Attributes
    ----------
    algorithm, dataset : str
        The names of an `AlgorithmInfo` and a `DatasetInfo`.
    repeat, fold : int
        The split's position in the protocol.
    status : str
        "ok", "unsupported" or one of `FAILURES`.
    machine : Machine
        The hardware that ran the task.
    load_outputs : callable or None
        Reads the task's arrays. None if it has none.
    """

    algorithm: str
    dataset: str
    repeat: int
    fold: int
    status: Status
    machine: Machine
    load_outputs: Callable[[], FoldOutputs] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class ResultSet:
    """The results of one or more runs under one protocol.

    Attributes
    ----------
    protocol : Protocol
        How every algorithm was evaluated.
    algorithms, datasets : sequence
        The entries, with unique names.
    metrics : mapping
        For each metric that the tasks hold, whether higher is better.
    displayed_metrics : sequence of str
        The metrics that a report presents and ranks.
    tasks : sequence of TaskResult
        An algorithm has fewer than `split_count` tasks on a dataset if it was not run there, or if the run
        was interrupted.
    notes : sequence of str
        Sentences that a report should print.
    """

    protocol: Protocol
    algorithms: Sequence[AlgorithmInfo]
    datasets: Sequence[DatasetInfo]
    metrics: Mapping[str, bool]
    displayed_metrics: Sequence[str]
    tasks: Sequence[TaskResult]
    notes: Sequence[str] = ()

    def read_outputs(self, algorithm: str, dataset: str) -> Iterator[FoldOutputs]:
        """Read the arrays of an algorithm's successful tasks on a dataset, one task at a time.

        Parameters
        ----------
        algorithm, dataset : str
            Names in `algorithms` and `datasets`.

        Returns
        -------
        iterator of FoldOutputs
            In the order of `tasks`.

        Raises
        ------
        InputError
            If a name is unknown or, during iteration, if stored arrays are missing or damaged.
        """
        check_choices("algorithm", [algorithm], [info.name for info in self.algorithms])
        check_choices("dataset", [dataset], [info.name for info in self.datasets])
        return (
            task.load_outputs()
            for task in self.tasks
            if (task.algorithm, task.dataset) == (algorithm, dataset) and task.load_outputs
        )
