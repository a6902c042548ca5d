"""Reads and validates the stored arrays of one task."""

from dataclasses import dataclass
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.modeling.output_validation import validate_labels, validate_scores
from benchmlml.results.array_archive import unpack_outputs
from benchmlml.results.manifest import SplitKey
from benchmlml.results.records import DatasetInfo, FoldOutputs
from benchmlml.results.store import DECODING_ERRORS, Store
from benchmlml.results.stored_split import StoredSplit

RECOMPUTE_ADVICE = "Repeat the `benchmlml run` command that stored the task to recompute it."


@dataclass(frozen=True)
class OutputReference:
    """The location of a task's arrays. Calling it reads them.

    Attributes
    ----------
    directory : Path
        The output directory, as an absolute path.
    algorithm_key : str
    dataset : DatasetInfo
    split : SplitKey
    seed : int
        The seed of the split's repeat.
    description : str
        The task as error messages name it.
    archives : tuple of bytes, or None
        The archives of the split and of the outputs, if they are held in memory.
    """

    directory: Path
    algorithm_key: str
    dataset: DatasetInfo
    split: SplitKey
    seed: int
    description: str
    archives: tuple[bytes, bytes] | None = None

    def __call__(self) -> FoldOutputs:
        if self.archives:
            return self.read_outputs(None, {})
        with Store(self.directory) as store:
            return self.read_outputs(store, {})

    def read_outputs(self, store: Store | None, split_cache: dict[str, StoredSplit]) -> FoldOutputs:
        """Return the validated arrays.

        Parameters
        ----------
        store : Store or None
            The open store; None to use `archives`.
        split_cache : dict
            The validated splits by key. The task's split is added to it.

        Raises
        ------
        InputError
            If the arrays are missing, damaged or not those of this task.
        """
        key = self.split.key
        try:
            if key not in split_cache:
                stored = StoredSplit.from_bytes(self._read_archive(store, "splits"), self.dataset.row_count)
                if stored.compute_key(self.dataset.checksum, self.seed) != key:
                    raise ValueError("the split's rows, labels or masks are not those that were run")
                split_cache[key] = stored
            stored = split_cache[key]
            scores, predictions = unpack_outputs(self._read_archive(store, "outputs"))
            return FoldOutputs(
                self.split.repeat,
                self.split.fold,
                stored.split.test_indices,
                stored.test_labels,
                stored.test_label_mask,
                validate_scores(scores, stored.test_labels.shape),
                validate_labels("predictions", predictions, stored.test_labels.shape),
            )
        except DECODING_ERRORS as error:
            raise InputError(
                f"The stored arrays of {self.description} are damaged: {str(error).rstrip('.')}. "
                f"{RECOMPUTE_ADVICE}"
            ) from error

    def _read_archive(self, store: Store | None, table: str) -> bytes:
        is_split = table == "splits"
        if store is None:
            assert self.archives
            return self.archives[0 if is_split else 1]
        return store.read_archive(
            table, (self.split.key,) if is_split else (self.algorithm_key, self.split.key)
        )
