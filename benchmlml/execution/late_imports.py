"""Keeps the imports that user code defers to `fit` or `predict` out of every task's time and memory.

The import statements in an estimator's methods are executed beforehand. Any other import is noticed during
the first task, which is then repeated with that module loaded.
"""

import contextlib
import importlib
import importlib._bootstrap
import inspect
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from benchmlml.fingerprint.source_code import UNTRACED_MODULES
from benchmlml.fingerprint.values import iterate_instructions

_MIN_DISTORTING_SECONDS = 0.05
_MIN_DISTORTING_FRACTION = 0.01


def find_deferred_imports(model: Any) -> list[str]:
    """Return the modules that the user's methods of `model` and of its nested estimators import."""
    classes = {cls: None for part in (model, *model.get_params().values()) for cls in type(part).__mro__}
    return [
        instruction.argval
        for cls in classes
        if cls.__module__ == "__main__" or cls.__module__.partition(".")[0] not in UNTRACED_MODULES
        for member in vars(cls).values()
        if inspect.isfunction(member)
        for instruction in iterate_instructions(member.__code__)
        if instruction.opname == "IMPORT_NAME" and instruction.argval
    ]


def import_modules(names: Iterable[str]) -> None:
    """Import each module that can be imported. The task reports a failure, if it needs the module."""
    for name in names:
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)


@dataclass
class ImportLog:
    """The modules that one task imported.

    Attributes
    ----------
    user_modules, harness_modules : list of str
        Those imported on behalf of user code, and those on behalf of benchmlml.
    user_seconds, task_seconds : float
        The time spent importing `user_modules`, and the time of the whole task.
    has_imported_torch : bool
        Whether torch was imported too late to be seeded.
    """

    user_modules: list[str] = field(default_factory=list)
    harness_modules: list[str] = field(default_factory=list)
    user_seconds: float = 0.0
    task_seconds: float = 0.0
    has_imported_torch: bool = False

    @property
    def is_distorted(self) -> bool:
        """Whether the task's measurements would differ noticeably if the modules had been loaded before."""
        threshold = max(_MIN_DISTORTING_SECONDS, _MIN_DISTORTING_FRACTION * self.task_seconds)
        return bool(self.user_modules) and (self.has_imported_torch or self.user_seconds > threshold)


@contextlib.contextmanager
def log_imports() -> Iterator[ImportLog]:
    """Log the imports within the block.

    Python has no public hook for the end of an import. Import statements and `importlib.import_module` both
    call the function that is wrapped here, and only for a module that may not be loaded yet.
    """
    bootstrap: Any = importlib._bootstrap
    find_and_load, log = bootstrap._find_and_load, ImportLog()

    def load_and_log(name: str, *arguments: Any, **keywords: Any) -> Any:
        if name in sys.modules:
            return find_and_load(name, *arguments, **keywords)
        bootstrap._find_and_load = find_and_load  # Nested imports are part of this one.
        import_start = time.perf_counter()
        try:
            module = find_and_load(name, *arguments, **keywords)
        finally:
            bootstrap._find_and_load = load_and_log
        if _is_called_by_harness(sys._getframe(1)):
            log.harness_modules.append(name)
        else:
            log.user_modules.append(name)
            log.user_seconds += time.perf_counter() - import_start
        return module

    had_torch, task_start = "torch" in sys.modules, time.perf_counter()
    bootstrap._find_and_load = load_and_log
    try:
        yield log
    finally:
        bootstrap._find_and_load = find_and_load
        log.task_seconds = time.perf_counter() - task_start
        log.has_imported_torch = not had_torch and "torch" in sys.modules


def _is_called_by_harness(frame: FrameType | None) -> bool:
    """Return whether every caller is benchmlml, a numerical library or the standard library."""
    while frame and frame.f_globals.get("__name__") != "benchmlml.execution.job_runner":
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package == "__main__" or package not in UNTRACED_MODULES | {"_frozen_importlib"}:
            return False
        frame = frame.f_back
    return True
