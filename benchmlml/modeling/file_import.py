"""Imports an algorithm from a standalone `file.py`, together with the modules beside it."""

import importlib
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from benchmlml.errors import InputError


@dataclass
class LoadedFile:
    """A file's module, with the directories that it imports from."""

    module: ModuleType
    modules_before: set[str]
    directories: list[str] = field(default_factory=list)

    def list_helper_modules(self) -> set[str]:
        """Return the top-level modules that have come from those directories since the file was loaded."""
        directories = {Path(directory).resolve() for directory in self.directories}
        return {
            name
            for name, module in sys.modules.copy().items()
            if name not in self.modules_before
            and "." not in name
            and _get_module_directory(module) in directories
        }


_active: dict[Path, LoadedFile] = {}


def load_file(path: Path) -> LoadedFile:
    """Import a file. One is active at a time, since two directories may each have their own `utils.py`."""
    if path in _active:
        return _active[path]
    unload_file()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    is_name_available = path.stem.isidentifier() and path.stem not in {*sys.modules, *sys.stdlib_module_names}
    module = ModuleType(path.stem if is_name_available else "_benchmlml_file")
    module.__file__ = str(path)
    loaded = LoadedFile(module, set(sys.modules), [str(path.parent)])
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    paths_before = set(sys.path)
    importlib.invalidate_caches()
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        _unload_modules(loaded)
        raise
    loaded.directories += [entry for entry in sys.path if entry not in paths_before]
    _active[path] = loaded
    return loaded


def unload_file() -> None:
    """Unload the active file, its modules and its search paths."""
    while _active:
        _unload_modules(_active.popitem()[1])


def _unload_modules(loaded: LoadedFile) -> None:
    helper_modules = loaded.list_helper_modules()
    for name in [name for name in sys.modules if name.partition(".")[0] in helper_modules]:
        del sys.modules[name]
    for directory in loaded.directories:
        if directory in sys.path:
            sys.path.remove(directory)


def _get_module_directory(module: object) -> Path | None:
    members = getattr(module, "__dict__", {})
    location = next(iter(members.get("__path__") or ()), None) or members.get("__file__")
    return Path(location).parent.resolve() if isinstance(location, str) else None
