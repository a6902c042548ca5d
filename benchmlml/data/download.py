"""Finds a dataset's files on this machine, or downloads them, and verifies their hashes."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path, PurePath

from benchmlml.errors import InputError, MissingDataError

DATA_VARIABLE = "BENCHMLML_DATA"
_RETRY_COUNT = 4
_TIMEOUT_SECONDS = 30
_TRANSIENT_STATUS_CODES = (408, 425, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class RemoteFile:
    """A data file, with the address and hash of its published form.

    Parameters
    ----------
    name : str
        The relative path of the file within the data directory.
    url : str, optional
        The download address. Without one, the user has to supply the file.
    sha256 : str, optional
        The SHA-256 hex digest of the content.
    git_blob : str, optional
        The digest that ``git hash-object`` prints, as an alternative to `sha256`.

    Raises
    ------
    InputError
        If `name` leaves the data directory, or `url` is given without a hash.
    """

    name: str
    url: str = ""
    sha256: str = ""
    git_blob: str = ""

    def __post_init__(self) -> None:
        path = PurePath(self.name)
        if not path.parts or path.anchor or ".." in path.parts:
            raise InputError(
                f"A RemoteFile's name must be a path inside the data directory, not {self.name!r}."
            )
        if self.url and not (self.sha256 or self.git_blob):
            raise InputError(f"The download of {self.name} needs a sha256 or a git_blob hash.")


def fetch(file: RemoteFile) -> Path:
    """Return the path of a verified local copy of a file, and download it if there is none.

    The directory that ``BENCHMLML_DATA`` names is searched first, and then the user's cache directory.
    A download shows its progress on standard error. After a rate limit, a server error or an interrupted
    transfer it is retried up to four times, with increasing delays.

    Parameters
    ----------
    file : RemoteFile
        The file.

    Returns
    -------
    pathlib.Path
        The local copy.

    Raises
    ------
    MissingDataError
        If there is no local copy, and the file has no URL or the download fails.
    InputError
        If the copy in ``BENCHMLML_DATA`` has another hash.
    """
    data_directory = os.environ.get(DATA_VARIABLE)
    if data_directory and (local_path := Path(data_directory).expanduser() / file.name).is_file():
        if not _has_expected_hash(local_path, file):
            raise InputError(
                f"{local_path} is not the published file: its hash differs. Replace or remove it."
            )
        return local_path
    import pooch

    cache_path: Path = pooch.os_cache("benchmlml") / file.name
    if cache_path.is_file() and _has_expected_hash(cache_path, file):
        return cache_path
    remedy = f"Put it at {cache_path}, or at {Path(data_directory or f'${DATA_VARIABLE}') / file.name}."
    if not file.url:
        raise MissingDataError(f"{file.name} is not on this machine, and has no download. {remedy}")
    try:
        _download_file(file, cache_path)
    except (OSError, ValueError) as error:
        raise MissingDataError(
            f"{file.name} is not on this machine, and could not be downloaded from {file.url} . "
            f"{remedy} The cause: {error}"
        ) from error
    return cache_path


def _download_file(file: RemoteFile, path: Path) -> None:
    """Download `file` atomically. pooch retries after `ValueError` and the errors of requests."""
    import pooch

    def download_once(url: str, temporary_path: str, _: object) -> None:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS, chunk_size=2**16)
        try:
            downloader(url, temporary_path, None)
        except OSError as error:
            raise error if _is_transient(error) else OSError(str(error)) from None
        if not _has_expected_hash(Path(temporary_path), file):
            raise ValueError("the downloaded content has another hash than the published file")

    print(f"Downloading {file.name} from {file.url}", file=sys.stderr)
    pooch.core.stream_download(file.url, path, None, download_once, retry_if_failed=_RETRY_COUNT)


def _is_transient(error: OSError) -> bool:
    """Return False for a permanent HTTP status, and if no connection could be opened, as when offline."""
    if (response := getattr(error, "response", None)) is not None:
        return response.status_code in _TRANSIENT_STATUS_CODES
    return type(error.__context__).__name__ != "MaxRetryError"


def _has_expected_hash(path: Path, file: RemoteFile) -> bool:
    if not (expected := file.sha256 or file.git_blob):
        return True
    digest = hashlib.sha256() if file.sha256 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: digest).hexdigest() == expected.lower()
