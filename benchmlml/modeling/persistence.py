"""Saves and loads models, without pickle.

A model file is a skops archive, which is a ZIP file, with one more member: a JSON manifest that holds
the format version, the label names, the schema and the versions of the libraries.
"""

import contextlib
import copy
import functools
import importlib
import importlib.metadata
import inspect
import io
import os
import platform
import shutil
import sys
import tempfile
import zipfile
from annotationlib import Format
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from benchmlml.data.file_io import prefix_errors_with_path, translate_parse_errors
from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.schema import Schema
from benchmlml.data.size_limits import check_expansion
from benchmlml.errors import InputError
from benchmlml.kit.estimator import Estimator
from benchmlml.modeling.file_import import load_file
from benchmlml.modeling.model import FittedModel
from benchmlml.modeling.trusted_types import is_trusted_type

FORMAT_VERSION = 1
_MANIFEST_NAME = "benchmlml-model.json"
_RECORDED_DISTRIBUTIONS = ("benchmlml", "numpy", "scipy", "scikit-learn", "skops")
_FITTED_FIELDS = ("preprocessor", "adapter", "threshold_rule")


class _Header(msgspec.Struct, frozen=True):
    """The part of the manifest that no format version may change."""

    format: int


class _Manifest(_Header, frozen=True):
    """Every field but `format` is the attribute of `FittedModel` with the same name."""

    algorithm: str
    versions: dict[str, str]
    label_names: tuple[str, ...]
    input_views: tuple[int, ...]
    schema: Schema | None
    source_file: str | None
    notes: tuple[str, ...]


def check_model_path(path: Path, *, force: bool) -> None:
    """Raise InputError if saving a model to `path` would fail, or destroy another file without `force`."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it exists and is not a regular file.")
    if force or not path.exists() or not path.stat().st_size:
        return
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if _MANIFEST_NAME in archive.namelist():
            return
    raise InputError(
        f"{path} exists and is not a model file. Choose another path, or replace it with --force "
        "(force=True in Python)."
    )


def save_model(model: FittedModel, path: Path, *, force: bool = False) -> None:
    """Write `model` to `path` atomically. See `FittedModel.save`."""
    check_model_path(path, force=force)
    skops = _import_skops()
    try:
        adapter = replace(model.adapter, estimators=list(map(_reset_device, model.adapter.estimators)))
        content = skops.dumps({name: getattr(model, name) for name in _FITTED_FIELDS} | {"adapter": adapter})
        type_names = skops.get_untrusted_types(data=content)
        if _select_untrusted_types(type_names):
            # skops also writes what it cannot read back, such as a lambda or a local class.
            skops.loads(content, trusted=type_names)
    except Exception as error:
        raise InputError(
            f"The estimator holds state that cannot be saved without pickle ({type(error).__name__}: "
            f"{error}). Keep its fitted state in arrays, plain values and importable classes."
        ) from error
    versions = {name: importlib.metadata.version(name) for name in _RECORDED_DISTRIBUTIONS}
    attributes = {name: getattr(model, name) for name in _Manifest.__struct_fields__[1:]}
    attributes["versions"] = versions | {"python": platform.python_version()}
    manifest = _Manifest(FORMAT_VERSION, **attributes)
    target = path.resolve()
    with (
        prefix_errors_with_path(path),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as directory,
    ):
        temporary_path = Path(directory, target.name)
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(temporary_path, "w") as archive:
            archive.writestr(_MANIFEST_NAME, msgspec.json.encode(manifest), zipfile.ZIP_DEFLATED)
            for member in source.namelist():
                if member.endswith(".json"):  # Arrays of floats compress little, and slowly.
                    archive.writestr(member, source.read(member), zipfile.ZIP_DEFLATED)
                    continue
                with source.open(member) as reader, archive.open(member, "w", force_zip64=True) as writer:
                    shutil.copyfileobj(reader, writer)
        temporary_path.replace(target)


def _reset_device(estimator: Any) -> Any:
    """Return a kit estimator with its default device, so that a model from a GPU predicts on any machine."""
    if not isinstance(estimator, Estimator) or "device" not in estimator.get_params(deep=False):
        return estimator
    device = (
        inspect.signature(type(estimator), annotation_format=Format.FORWARDREF).parameters["device"].default
    )
    return estimator if estimator.device == device else copy.copy(estimator).set_params(device=device)


def load_model(path: str | os.PathLike[str], *, trust: bool | Collection[str] = False) -> FittedModel:
    """Load a model that `FittedModel.save` or ``benchmlml fit`` wrote.

    The file holds no code. It names the types of its objects, and only shipped and scikit-learn types
    are imported and instantiated without `trust`.

    Parameters
    ----------
    path : str or path-like
        The model file.
    trust : bool or collection of str, default=False
        The qualified names of further types to load, or True for all that the file names. Their
        modules are imported, which runs their code, as is the standalone file of the algorithm.

    Returns
    -------
    FittedModel

    Raises
    ------
    InputError
        If the file is damaged, is not a model file, has a later format, or names an untrusted type.
    """
    path = Path(path).expanduser()
    with prefix_errors_with_path(path), translate_parse_errors("a benchmlml model file"):
        manifest = _read_manifest(path)
        skops = _import_skops()
        type_names = skops.get_untrusted_types(file=path)
        untrusted = _select_untrusted_types(type_names)
        trusted = untrusted if trust is True else [trust] if isinstance(trust, str) else trust or ()
        if rejected := [name for name in untrusted if name not in trusted]:
            source = f" and the file {manifest.source_file!r}" if manifest.source_file else ""
            raise InputError(
                "The model uses types that are neither shipped nor scikit-learn's: "
                f"{format_truncated_list(map(repr, rejected), 100)}. Loading imports their modules{source}. "
                "If you trust the model's author, add --trust (trust=True in Python)."
            )
        try:
            if untrusted and manifest.source_file:
                # A model that has been moved may have its source file beside it.
                candidates = (Path(manifest.source_file), path.parent / Path(manifest.source_file).name)
                if source_file := next(filter(Path.is_file, candidates), None):
                    load_file(source_file.resolve())
            fitted = skops.load(path, trusted=type_names)
        except ImportError as error:
            raise InputError(
                f"The model needs the module {error.name!r}, which cannot be imported. Install it, or add "
                "its directory to PYTHONPATH."
            ) from error
        attributes = {name: getattr(manifest, name) for name in _Manifest.__struct_fields__[1:]}
        return FittedModel(**{name: fitted[name] for name in _FITTED_FIELDS}, **attributes)


def _read_manifest(path: Path) -> _Manifest:
    if path.exists() and not path.is_file():
        raise InputError("The path is not a regular file.")
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise InputError("The file is truncated, or is not a benchmlml model file.") from error
    with archive:
        if _MANIFEST_NAME not in archive.namelist():
            raise InputError("The file is not a benchmlml model file. `benchmlml fit` writes one.")
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        content = archive.read(_MANIFEST_NAME)
    if (version := msgspec.json.decode(content, type=_Header).format) != FORMAT_VERSION:
        raise InputError(
            f"The model file has format {version}, but this version of benchmlml reads format "
            f"{FORMAT_VERSION}. Upgrade benchmlml."
        )
    return msgspec.json.decode(content, type=_Manifest)


def _select_untrusted_types(type_names: list[str]) -> list[str]:
    return [name for name in type_names if not is_trusted_type(name)]


@functools.cache
def _import_skops() -> ModuleType:
    """Import skops.io without torch, which would add three seconds.

    skops lists scikit-learn's estimators by importing all of its packages, and skips those that fail.
    """
    adapter_name = "sklearn.externals.array_api_compat.torch"
    sys.modules.setdefault(adapter_name, None)  # type: ignore[arg-type]
    try:
        return importlib.import_module("skops.io")
    finally:
        if sys.modules[adapter_name] is None:
            del sys.modules[adapter_name]
