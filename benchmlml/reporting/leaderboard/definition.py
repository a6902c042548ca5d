"""`BOARD.toml`: the maintainer's definition of the tracks, and the list of submissions."""

import datetime
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from benchmlml.errors import InputError, check_choices
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.protocol import OPTIONS, Protocol
from benchmlml.registry.discovery import get_registry

DEFAULT_TITLE = "Leaderboard"
DEFAULT_TRACK = "main"
DEFAULT_METRICS = tuple(metric.name for metric in METRICS)

type Text = Annotated[str, Meta(min_length=1)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class PinnedDataset(_Table, frozen=True):
    """A dataset of a track.

    `checksum` is the content hash of the data, and `splits` the digest of its splits and masks under the
    track's protocol; without `splits`, they are drawn from the data. `source` is what ``-d`` takes.
    """

    checksum: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    splits: Annotated[str, Meta(pattern="^[0-9a-f]{32}$")] | None = None
    source: str = ""


class Omission(_Table, frozen=True):
    """The reason why `algorithms` were not run on `datasets`, or on any dataset if that is empty."""

    algorithms: Annotated[list[Text], Meta(min_length=1)]
    reason: Text
    datasets: list[str] = []


class Submission(_Table, frozen=True):
    """One submitter's output directories. `algorithms` selects among their algorithms, by default all."""

    runs: Text | Annotated[list[Text], Meta(min_length=1)]
    submitter: Text
    date: datetime.date
    track: str = ""
    code: Annotated[str, Meta(pattern=r"^(https?://\S+)?$")] = ""
    algorithms: list[str] = []
    display_name: str = ""
    display_names: dict[str, Text] = {}


class _TrackTable(_Table, frozen=True):
    title: str = ""
    description: str = ""
    protocol: dict[str, Any] = {}
    metrics: list[str] = []
    datasets: dict[Text, Any] = {}
    quoted: Text | list[Text] = []
    not_run: list[Omission] = []


class _BoardTable(_TrackTable, frozen=True):
    tracks: dict[Text, Any] = {}
    submissions: list[Submission] = []


@dataclass(frozen=True)
class Track:
    """One ranking, with the board's defaults applied. Paths are relative to `directory`."""

    name: str
    title: str
    description: str
    directory: Path
    protocol: Protocol
    metrics: Sequence[str]
    datasets: Mapping[str, PinnedDataset]
    quoted_files: Sequence[Path]
    omissions: Sequence[Omission]
    submissions: Sequence[Submission]

    def list_run_directories(self, submission: Submission) -> list[Path]:
        """Return the output directories of `submission`."""
        return _resolve_paths(self.directory, submission.runs)


@dataclass(frozen=True)
class Board:
    """A validated `BOARD.toml`."""

    path: Path
    title: str
    description: str
    tracks: Mapping[str, Track]


def find_omission(omissions: Sequence[Omission], algorithm: str, dataset: str) -> Omission | None:
    """Return the first of `omissions` that covers `algorithm` on `dataset`, or None."""
    matches = (item for item in omissions if algorithm in item.algorithms)
    return next((item for item in matches if not item.datasets or dataset in item.datasets), None)


def read_board(path: Path) -> Board:
    """Read and validate a board definition.

    Parameters
    ----------
    path : Path
        The TOML file.

    Returns
    -------
    Board
        A file without ``[tracks]`` has one track, named ``main``.

    Raises
    ------
    InputError
        If the file cannot be read or is invalid. The message names the file and the key.
    """
    try:
        table = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _BoardTable)
        track_tables = table.tracks or {DEFAULT_TRACK: {}}
        for submission in table.submissions:
            if not submission.track and len(track_tables) > 1:
                raise InputError(f"The submission of {submission.submitter!r} needs the key `track`.")
            check_choices("track", filter(None, [submission.track]), list(track_tables))
        tracks = {
            name: _build_track(name, values, table, path.parent) for name, values in track_tables.items()
        }
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be.") from None
    except RecursionError:
        raise InputError(f"{path}: the values are nested too deeply.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (InputError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
    return Board(path, table.title or DEFAULT_TITLE, table.description, tracks)


def _build_track(name: str, values: Any, board: _BoardTable, directory: Path) -> Track:
    try:
        table = msgspec.convert(values, _TrackTable)
        options = board.protocol | table.protocol
        check_choices("protocol option", options, list(OPTIONS))
        protocol = Protocol(**options)
        metrics = [get_registry().metrics[item].name for item in table.metrics or board.metrics]
        datasets = {key: _parse_pin(key, pin) for key, pin in (table.datasets or board.datasets).items()}
        _check_distinct_datasets(datasets)
        omissions = table.not_run or board.not_run
        check_choices(
            "dataset in not_run", [key for item in omissions for key in item.datasets], list(datasets)
        )
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"track {name!r}: {error}" if board.tracks else str(error)) from None
    return Track(
        name,
        table.title or (name if board.tracks else ""),
        table.description,
        directory,
        protocol,
        list(dict.fromkeys(metrics or DEFAULT_METRICS)),
        datasets,
        _resolve_paths(directory, table.quoted or board.quoted),
        omissions,
        [submission for submission in board.submissions if submission.track in ("", name)],
    )


def _parse_pin(name: str, value: Any) -> PinnedDataset:
    try:
        pin = msgspec.convert({"checksum": value} if isinstance(value, str) else value, PinnedDataset)
    except msgspec.ValidationError as error:
        raise InputError(f"dataset {name!r}: {error}") from None
    return structs.replace(pin, source=pin.source or name)


def _check_distinct_datasets(datasets: Mapping[str, PinnedDataset]) -> None:
    if not datasets:
        raise InputError("`datasets` is empty. `benchmlml new-board DIR` prints it for existing results.")
    identities = {name: pin.splits or pin.source for name, pin in datasets.items()}
    counts = Counter(identities.values())
    if duplicates := [name for name, identity in identities.items() if counts[identity] > 1]:
        raise InputError(f"The datasets {', '.join(map(repr, duplicates))} are duplicates. Keep one.")


def _resolve_paths(directory: Path, paths: str | Sequence[str]) -> list[Path]:
    return [directory / Path(path).expanduser() for path in ([paths] if isinstance(paths, str) else paths)]
