"""Finds the code that a result depends on, so that changed code is never answered with a stored result."""

import ast
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmlml.fingerprint.values import compute_digest

HARNESS = ("benchmlml/kit", "benchmlml/modeling", "benchmlml/evaluation")
"""The packages of benchmlml whose source enters every algorithm's key."""
NUMERICAL_LIBRARIES = {
    "iterstrat": "iterative-stratification",
    "numba": "numba",
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
}
"""The distributions, by import name, whose versions enter every algorithm's key."""
UNTRACED_MODULES = frozenset({*sys.stdlib_module_names, *NUMERICAL_LIBRARIES, "__main__", "benchmlml", ""})

_SOURCE_SUFFIXES = (".py", ".so", ".pyd", ".json", ".toml", ".yaml", ".yml")
_TIMESTAMP_RESOLUTION_NS = 3 * 10**9  # FAT has the coarsest, with two seconds.

type FileSignature = tuple[int, ...]


@dataclass(frozen=True)
class CodeSnapshot:
    """The state of an algorithm's code.

    Attributes
    ----------
    sources : mapping
        The digest of each module or whole package, by top-level name, and of the standalone file.
    libraries : mapping
        The version of each package in site-packages that the sources import.
    files : mapping
        The content, by relative path, of the sources that are sent to other machines.
    library_digests : mapping
        The digests of those `libraries` that unregistered code uses, apart from `NUMERICAL_LIBRARIES`.
    entry_modules : frozenset of str
        The top-level modules to which the estimator or its parameters refer directly.
    file_name : str
        The name of the standalone file; empty without one.
    location_digest : str
        The digest of the sources' paths. It is not part of `digest`.
    """

    sources: Mapping[str, str]
    libraries: Mapping[str, str]
    files: Mapping[str, bytes] = field(default_factory=dict)
    library_digests: Mapping[str, str] = field(default_factory=dict)
    entry_modules: frozenset[str] = frozenset()
    file_name: str = ""
    location_digest: str = ""

    @functools.cached_property
    def digest(self) -> str:
        """The digest that enters the algorithm's key."""
        return compute_digest(self.sources, self.libraries, self.library_digests)


def trace_code(
    modules: Iterable[str], file: Path | None = None, *, installed: Iterable[str] = ()
) -> CodeSnapshot:
    """Read the harness, the given code, and all modules outside site-packages that this code imports.

    Parameters
    ----------
    modules : iterable of str
        Top-level module names.
    file : Path, optional
        A standalone Python file.
    installed : iterable of str
        The top-level modules of a plugin. They are read even from site-packages, and are not sent to workers.

    Returns
    -------
    CodeSnapshot
    """
    plugin_modules = set(installed)
    entry_modules = frozenset({*modules, *plugin_modules} - UNTRACED_MODULES)
    sources = {name: compute_source_digest(read_source(name)) for name in HARNESS}
    libraries = {name: get_library_version(name) for name in NUMERICAL_LIBRARIES}
    library_digests: dict[str, str] = {}
    bundled_files: dict[str, bytes] = {}
    pending, locations = set(entry_modules), {str(file)}
    if file:
        bundled_files[file.name] = file.read_bytes()
        sources[file.name] = compute_source_digest(bundled_files)
        pending |= _find_imports(bundled_files)
    # Plotting changes no result.
    while pending := pending - UNTRACED_MODULES - {"matplotlib"} - sources.keys() - libraries.keys():
        name = pending.pop()
        if not (paths := locate_module(name)) or file in paths:
            continue
        if name not in plugin_modules and _is_library(paths[0]):
            libraries[name] = get_library_version(name)
            if not plugin_modules or name in entry_modules:
                library_digests[name] = compute_path_digest(*paths)
            continue
        files = read_source(name)
        sources[name] = compute_source_digest(files)
        locations.update(map(str, paths))
        pending |= _find_imports(files)
        if not plugin_modules:
            bundled_files |= files
    file_name = file.name if file else ""
    return CodeSnapshot(
        sources,
        libraries,
        bundled_files,
        library_digests,
        entry_modules,
        file_name,
        compute_digest(locations),
    )


def read_source(name: str) -> dict[str, bytes]:
    """Return the source files of ``module`` or ``package/directory`` by relative path.

    The result is empty if the module is not installed.

    Raises
    ------
    FileNotFoundError
        If `name` is in `HARNESS` and has no files, since keys would then ignore that code.
    """
    top_level, _, subdirectory = name.partition("/")
    files = {}
    for root in locate_module(top_level):
        prefix_length = len(str(root)) - len(root.name)
        for path in _iterate_source_paths(root / subdirectory):
            files[str(path)[prefix_length:].replace(os.sep, "/")] = path.read_bytes()
            _drop_stale_bytecode(path)
    if not files and name in HARNESS:
        raise FileNotFoundError(f"The source files of {name} are missing. Reinstall benchmlml.")
    return files


def compute_source_digest(files: Mapping[str, bytes]) -> str:
    """Return the digest of source files by name. Line endings are ignored, as a checkout may convert them."""
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(os.fsencode(name) + hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()[:32]


def compute_path_digest(*roots: Path) -> str:
    """Return the digest of files, or of the source files in package directories; "" if none can be read."""
    digests = {}
    for root in roots:
        for path in _iterate_source_paths(root):
            with contextlib.suppress(OSError):
                signature = get_file_signature(status := path.stat())
                # A recent file could change again without a new timestamp, so its digest is not cached.
                is_settled = time.time_ns() - status.st_mtime_ns > _TIMESTAMP_RESOLUTION_NS
                hash_file = _hash_file if is_settled else _hash_file.__wrapped__
                digests[str(path).removeprefix(str(root)).replace(os.sep, "/")] = hash_file(path, signature)
    return compute_source_digest(digests) if digests else ""


def get_file_signature(status: os.stat_result) -> FileSignature:
    """Return the fields of a file's status that change when the file is modified or replaced."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def get_library_version(name: str) -> str:
    """Return the version of the distribution that provides the top-level package `name`; "" if none does."""
    paths = locate_module(name)
    # Installing or upgrading a package changes the modification time of its parent directory.
    return _read_library_version(name, tuple((path, path.parent.stat().st_mtime_ns) for path in paths))


def locate_module(name: str) -> list[Path]:
    """Return a top-level module's file or a package's directories, without importing it."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # The module was created without a specification.
        spec = importlib.machinery.PathFinder.find_spec(name)
    if spec is None:
        return []
    paths = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return [Path(path).absolute() for path in paths if Path(path).exists()]


@functools.cache
def _read_library_version(name: str, locations: tuple[tuple[Path, int], ...]) -> str:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(NUMERICAL_LIBRARIES.get(name, name))
    # The distribution has another name. Its RECORD is in the package's parent directory.
    for path, _ in locations:
        for record in path.parent.glob("*.dist-info/RECORD"):
            if f"\n{name}/".encode() in b"\n" + record.read_bytes():
                return importlib.metadata.Distribution.at(record.parent).version
    return ""


@functools.lru_cache(maxsize=2**16)
def _hash_file(path: Path, signature: FileSignature) -> bytes:
    _drop_stale_bytecode(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _is_library(path: Path) -> bool:
    return path.is_dir() and path.parent.name in ("site-packages", "dist-packages")


def _iterate_source_paths(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    # A directory without __init__.py may be anything that has an import's name, such as one of results.
    suffixes = _SOURCE_SUFFIXES if (root / "__init__.py").exists() else (".py",)
    for parent, directories, names in root.walk():
        directories[:] = [name for name in directories if name.isidentifier() and name != "__pycache__"]
        yield from (parent / name for name in names if name.endswith(suffixes) and name[0] != ".")


def _drop_stale_bytecode(path: Path) -> None:
    """Python validates bytecode by the source's size and time in seconds, and so can miss a quick edit."""
    if path.suffix == ".py":
        with contextlib.suppress(OSError):
            bytecode_path = Path(importlib.util.cache_from_source(path))
            if bytecode_path.stat().st_mtime_ns < path.stat().st_mtime_ns:
                bytecode_path.unlink()


def _find_imports(files: Mapping[str, bytes]) -> set[str]:
    return set().union(*(_parse_imports(content) for name, content in files.items() if name.endswith(".py")))


@functools.lru_cache(maxsize=1024)
def _parse_imports(source: bytes) -> frozenset[str]:
    """Return the top-level names that a module imports, including those within functions."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError, ValueError:  # The module cannot be imported either.
        return frozenset()
    names = []
    has_dynamic_imports = b"import_module" in source or b"__import__" in source
    for node in ast.walk(tree) if has_dynamic_imports else _walk_statements(tree):
        match node:
            case ast.Import(names=aliases):
                names += [alias.name for alias in aliases]
            case ast.ImportFrom(module=str(module), level=0):
                names.append(module)
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(module)), *_],
            ):
                names.append(module)
    return frozenset(name.partition(".")[0] for name in names)


def _walk_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Skipping the expressions makes this several times as fast as `ast.walk`."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _walk_statements(child)
