"""The sentences that a run and its report print about a dataset."""

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.evaluation.duplicates import find_duplicates
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import SPLITS_THAT_JOIN_COPIES
from benchmlml.modeling.preprocessing.imputation import get_stored_values


def build_dataset_notes(data: Dataset, protocol: Protocol) -> list[str]:
    """Return the loader's notes, and what the protocol does with missing values, duplicates and groups."""
    notes = list(data.notes)
    if missing_count := np.count_nonzero(np.isnan(get_stored_values(data.X))):
        notes.append(
            f"Missing feature values: {missing_count:,}. Each is replaced by its column's training mean."
        )
    duplicates = find_duplicates(data)
    if duplicates.copy_count:
        treatment = (
            "Copies stay in one part of each split."
            if protocol.split in SPLITS_THAT_JOIN_COPIES
            else f"The {protocol.split} split can put a copy of a test row among the training rows."
        )
        notes.append(f"Rows that are copies of another row: {duplicates.copy_count:,}. {treatment}")
    if duplicates.repeat_count:
        notes.append(
            f"Rows whose discrete features equal another row's: {duplicates.repeat_count:,}. They are "
            "treated as independent."
        )
    if data.groups is not None:
        treatment = " Earlier rows of a tested group are excluded from training." * (protocol.split == "time")
        notes.append(
            f"Each of the {len(np.unique(data.groups)):,} groups stays in one part of each split.{treatment}"
        )
    return notes
