"""Leaderboards from Python: drafting a board, verifying submissions, and writing the page."""

import math
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from benchmlml.errors import InputError
from benchmlml.reporting.leaderboard.definition import DEFAULT_TITLE, read_board
from benchmlml.reporting.leaderboard.draft import format_board_draft
from benchmlml.reporting.leaderboard.page import write_site
from benchmlml.reporting.leaderboard.rankings import build_rankings
from benchmlml.reporting.leaderboard.refit import RefitSettings
from benchmlml.reporting.leaderboard.refit_log import read_refit_log
from benchmlml.reporting.leaderboard.tracks import load_directories, load_track
from benchmlml.reporting.leaderboard.verification import Verification, verify_directory

__all__ = ["Verification", "draft_board", "verify_submission", "write_leaderboard"]

type PathName = str | os.PathLike[str]


def write_leaderboard(
    *sources: PathName,
    output: PathName,
    algorithms: str | Sequence[str] = (),
    datasets: str | Sequence[str] = (),
    metrics: str | Sequence[str] = (),
    quoted: PathName | Sequence[PathName] = (),
    title: str | None = None,
    force: bool = False,
) -> Path:
    """Write ``index.html`` and ``leaderboard.json``, as ``benchmlml leaderboard`` does.

    Every metric is recomputed from the stored scores first.

    Parameters
    ----------
    *sources : path-like
        One ``BOARD.toml``, or one or more output directories.
    output : path-like
        The directory for the two files.
    algorithms, datasets : str or sequence of str, optional
        Publish only these. ``"NAME=NEW NAME"`` also renames one.
    metrics : str or sequence of str, optional
        The metrics to rank. By default they are those of each track or, without a board, those that the first
        directory selects, or else the ten built-in ones.
    quoted : path-like or sequence of path-like, optional
        Files of figures from other publications. A board lists them per track instead.
    title : str, optional
        The heading of the page.
    force : bool, default=False
        Replace files in `output` that benchmlml did not write.

    Returns
    -------
    pathlib.Path
        The path of ``index.html``.

    Raises
    ------
    InputError
        If the board is invalid, a submission does not match it, or a stored result has been edited.
    """
    paths, quoted_files = _to_paths(sources), _to_paths(_to_list(quoted))
    if not paths:
        raise InputError("write_leaderboard needs a BOARD.toml or at least one output directory.")
    if any(path.suffix.lower() == ".toml" and not path.is_dir() for path in paths):
        if len(paths) > 1 or quoted_files:
            raise InputError("Give a BOARD.toml alone. It lists its own submissions and quoted files.")
        board, refit_log = read_board(paths[0]), read_refit_log(paths[0])
        tracks = [load_track(track, _to_list(metrics), refit_log) for track in board.tracks.values()]
        title, description = title or board.title, board.description
    else:
        tracks = [load_directories(paths, _to_list(metrics))]
        title, description = title or DEFAULT_TITLE, ""
    rankings = build_rankings(tracks, _to_list(algorithms), _to_list(datasets), quoted_files)
    return write_site(rankings, Path(output).expanduser(), title, description, force=force)


def verify_submission(
    directory: PathName,
    *,
    board: PathName | None = None,
    track: str | None = None,
    rerun: int = 0,
    algorithms: str | Sequence[str] = (),
    datasets: str | Sequence[str] = (),
    estimators: Mapping[str, Any] | None = None,
    tolerance: float = 1e-4,
    seed: int | None = None,
    timeout: float | None = None,
    device: str | None = None,
    jobs: int | None = None,
) -> Verification:
    """Check an output directory and recompute its metrics, as ``benchmlml verify`` does.

    No code that the submission names is run, and `directory` is not modified.

    Parameters
    ----------
    directory : path-like
        The submitted output directory.
    board : path-like, optional
        The ``BOARD.toml`` whose protocol, data and splits the submission must have. Refits are recorded in
        ``BOARD.verified.json`` beside it.
    track : str, optional
        The track of `board`. By default, those that list `directory`, or else the closest match.
    rerun : int, default=0
        The number of random tasks to refit, spread evenly over the algorithms. Only installed, registered
        algorithms and those in `estimators` are run.
    algorithms, datasets : str or sequence of str, optional
        Refit only tasks of these.
    estimators : mapping of str to algorithm, optional
        For an entry's name, the algorithm that refits it, in any form that `run` takes.
    tolerance : float, default=1e-4
        The largest accepted absolute difference between a stored metric and that of a refit.
    seed : int, optional
        The seed of the choice of tasks. By default a submitter cannot predict the choice.
    timeout : float, optional
        The time limit of one refit, in seconds.
    device : str, optional
        The device of the refits, such as ``"cuda"``.
    jobs : int, optional
        The number of worker processes; by default, all cores.

    Returns
    -------
    Verification
        A submission that fails a check does not raise: see ``passed`` and ``steps``.

    Raises
    ------
    InputError
        If an argument or the board is invalid, or `directory` holds no readable results.
    """
    if not isinstance(rerun, Integral) or rerun < 0:
        raise InputError(f"rerun must be an integer of at least 0, not {rerun!r}.")
    if not isinstance(tolerance, Real) or not 0 <= tolerance < math.inf:
        raise InputError(f"tolerance must be a finite number of at least 0, not {tolerance!r}.")
    if track is not None and board is None:
        raise InputError(f"track={track!r} needs a board.")
    settings = RefitSettings(
        rerun,
        float(tolerance),
        seed,
        _to_list(algorithms),
        _to_list(datasets),
        estimators or {},
        timeout,
        device,
        jobs,
    )
    definition = None if board is None else read_board(Path(board).expanduser())
    return verify_directory(Path(directory).expanduser(), definition, track, settings)


def draft_board(*directories: PathName) -> str:
    """Return the text of a ``BOARD.toml`` for existing results, as ``benchmlml new-board`` prints it.

    Parameters
    ----------
    *directories : path-like
        Output directories that you trust. Each protocol in them becomes a track, with the content hashes of
        its datasets and splits, and one submission.

    Returns
    -------
    str
        TOML, to be saved in the current directory, to which its paths are relative.

    Raises
    ------
    InputError
        If a directory holds no results, or one dataset name has different data in two of them.
    """
    if not directories:
        raise InputError("draft_board needs at least one output directory.")
    return format_board_draft(_to_paths(directories))


def _to_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def _to_paths(names: Sequence[PathName]) -> list[Path]:
    return [Path(name).expanduser() for name in names]
