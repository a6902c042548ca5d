"""Opens a path as bytes or text, and finds the files that belong with it."""

import bz2
import codecs
import contextlib
import gzip
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import Path
from typing import Any

from benchmlml.data import size_limits
from benchmlml.errors import InputError

DEFAULT_LEGACY_ENCODING = "cp1252"
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".zst": zstd.open}
_UNICODE_ENCODINGS = ("utf_8", "utf_16", "utf_32")
_CODE_FENCE = re.compile(r"```\w*\s*")
_CHUNK_SIZE = 2**24


def get_uncompressed_name(path: Path) -> str:
    """Return the file name without `.gz`, `.bz2` or `.zst`."""
    return path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name


def get_stem(path: Path) -> str:
    """Return the file name without its format and compression extensions."""
    return Path(get_uncompressed_name(path)).stem


@contextlib.contextmanager
def translate_parse_errors(format_description: str) -> Iterator[None]:
    """Convert any exception that a library raises on a corrupt file to `InputError`."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"The file is damaged, or is not {format_description} ({type(error).__name__}: {error})."
        ) from error


@contextlib.contextmanager
def prefix_errors_with_path(path: Path) -> Iterator[None]:
    """Convert I/O and memory errors to `InputError`, and start each message with `path`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise InputError(f"{path}: The data does not fit in memory. {error}") from error


def iterate_chunks(path: Path, chunk_size: int = _CHUNK_SIZE) -> Iterator[bytes]:
    """Yield the decompressed content of `path` in chunks of at most `chunk_size` bytes."""
    file_size, content_size = path.stat().st_size, 0
    open_file = _DECOMPRESSORS.get(path.suffix.lower(), open)
    with open_file(path, "rb") as stream, translate_parse_errors(f"a {path.suffix} file"):
        while chunk := stream.read(chunk_size):
            if not content_size:
                _check_first_chunk(chunk)
            content_size += len(chunk)
            size_limits.check_expansion(content_size, file_size)
            yield chunk
    if not content_size:
        _check_first_chunk(b"")


def _check_first_chunk(chunk: bytes) -> None:
    if not chunk:
        raise InputError("The file is empty.")
    if chunk.startswith(b"version https://git-lfs"):
        raise InputError("The file is a Git LFS pointer, not the data. Run `git lfs pull`.")


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`."""
    size_limits.check_bytes(file_size := path.stat().st_size, "the file's content")
    content_size, chunks = 0, []
    for chunk in iterate_chunks(
        path, _CHUNK_SIZE if path.suffix.lower() in _DECOMPRESSORS else file_size + 1
    ):
        chunks.append(chunk)
        if len(chunks) > 1:
            size_limits.check_bytes(content_size + len(chunk), "the file's content")
        content_size += len(chunk)
    return b"".join(chunks)


def convert_to_utf8(content: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> bytes:
    """Return text in a Unicode encoding or in `legacy_encoding` as UTF-8, with line feeds as line ends."""
    if not content.isascii():
        import charset_normalizer

        matches = charset_normalizer.from_bytes(
            content,
            cp_isolation=[*_UNICODE_ENCODINGS, legacy_encoding],
            threshold=math.inf,
            preemptive_behaviour=False,
        )
        # The library's own ranking judges prose, and takes a table of numbers in UTF-8 for Windows-1252.
        match = max(matches, key=lambda match: match.encoding in _UNICODE_ENCODINGS, default=None)
        content = b"\0" if match is None else str(match).encode()
    if b"\0" in content:
        raise InputError("The file is not text in a known encoding. Save it as UTF-8.")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_text(path: Path, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> str:
    """Return the decompressed and decoded content of `path`, with line feeds as line ends."""
    return convert_to_utf8(read_bytes(path), legacy_encoding).decode()


def iterate_utf8_blocks(path: Path, block_size: int | None) -> Iterator[bytes]:
    """Yield the text of `path` as UTF-8, in blocks of complete lines of about `block_size` bytes.

    If `block_size` is None, the whole text is one block.
    """
    if block_size is None:
        yield convert_to_utf8(read_bytes(path))
        return
    chunks = iterate_chunks(path, block_size)
    first_chunk = next(chunks)
    chunks = itertools.chain([first_chunk], chunks)
    # Unlike the other encodings, these cannot be divided at a line feed before they are decoded.
    if first_chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        is_utf32 = first_chunk.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
        chunks = map(str.encode, codecs.iterdecode(chunks, "utf_32" if is_utf32 else "utf_16"))
    remainder = b""
    with translate_parse_errors("text"):
        for chunk in chunks:
            content = remainder + chunk
            if end := content.rfind(b"\n") + 1 or content.rfind(b"\r", 0, -1) + 1:
                yield convert_to_utf8(content[:end])
            remainder = content[end:]
    if remainder:
        yield convert_to_utf8(remainder)


def iterate_numbered_lines(path: Path, block_size: int | None) -> Iterator[dict[int, str]]:
    """Yield the lines of `path` by line number, in blocks of about `block_size` bytes.

    Blank lines and Markdown code fences are skipped.
    """
    first_number, has_rows = 1, False
    for block in iterate_utf8_blocks(path, block_size):
        lines = block.decode().split("\n")
        if numbered_lines := {
            number: line
            for number, line in enumerate(lines, first_number)
            if line.strip() and not (line[0] == "`" and _CODE_FENCE.fullmatch(line))
        }:
            has_rows = True
            yield numbered_lines
        first_number += len(lines) - 1
    if not has_rows:
        raise InputError("The file has no rows.")


def resolve_related_path(path: Path | None, value: object, option: str) -> Path:
    """Return the file that `option` names, beside `path` or relative to the working directory."""
    named_path = Path(os.path.expanduser(value if isinstance(value, os.PathLike) else str(value)))  # noqa: PTH111
    candidates = [named_path] if path is None else [path.parent / named_path, named_path]
    matches = list(filter(os.path.isfile, candidates))
    if not matches:
        locations = "in the working directory" if path is None else "beside it or in the working directory"
        raise InputError(f"{option}={named_path} is not a file {locations}.")
    if not matches[0].samefile(matches[-1]):
        raise InputError(
            f"{option}={named_path} could be {matches[0]} or {named_path.resolve()}. Give the full path."
        )
    if path is not None and matches[0].samefile(path):
        raise InputError(f"{option}={named_path} names the file itself.")
    return matches[0]
