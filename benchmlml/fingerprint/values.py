"""Digests of Python values that are the same in every process.

A pickle is unsuitable: that of a class defined in a notebook contains a random identifier and the cell's
file name, and that of a set depends on the hash seed. The digests of plain values and arrays are part of the
store format, since split keys are made of them.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_IGNORED_MEMBERS = {"__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}


class Fingerprint:
    """The identity of a Python value.

    A class or function that cannot be imported is identified by its code and the globals that it uses.

    Parameters
    ----------
    value : object

    Attributes
    ----------
    digest : str
        32 hexadecimal digits.
    modules : set of str
        The top-level modules to whose code `value` refers by name. `digest` does not cover their source.
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
        self._ancestor_ids: list[int] = []
        self.digest = self._compute_digest(value)

    def _compute_digest(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | complex | str | bytes) or value is ...:
            text = repr(value)
        elif id(value) in self._ancestor_ids:
            text = f"cycle {self._ancestor_ids.index(id(value))}"
        else:
            self._ancestor_ids.append(id(value))
            text = " ".join(self._compute_digest(part) for part in self._iterate_parts(value))
            self._ancestor_ids.pop()
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]

    def _iterate_parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, list | tuple):
            yield from ("sequence", *value)
        elif isinstance(value, Mapping):
            yield from ("mapping", *sorted(self._compute_digest(item) for item in value.items()))
        elif isinstance(value, set | frozenset):
            yield from ("set", *sorted(self._compute_digest(member) for member in value))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield from (value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest())
        elif isinstance(value, ModuleType):
            yield self._add_reference(value.__name__, "")
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif _is_importable(value):
            yield self._add_reference(value.__module__, value.__qualname__)
        elif isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if name not in _IGNORED_MEMBERS}
            yield from (value.__qualname__, value.__bases__, members)
        elif isinstance(value, FunctionType):
            yield from (
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                self._collect_globals(value),
            )
            yield [cell.cell_contents for cell in value.__closure__ or ()]
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        else:
            yield from _get_pickled_state(value)

    def _add_reference(self, module: str, name: str) -> str:
        self.modules.add(module.partition(".")[0])
        return f"{module}:{name}"

    def _collect_globals(self, function: FunctionType) -> dict[str, Any]:
        values = {}
        for instruction in iterate_instructions(function.__code__):
            if instruction.opname == "IMPORT_NAME":
                self._add_reference(instruction.argval, "")
            elif (
                instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
                and instruction.argval in function.__globals__
            ):
                values[instruction.argval] = function.__globals__[instruction.argval]
        return values


def compute_digest(*values: Any) -> str:
    """Return the `Fingerprint` digest of `values`."""
    return Fingerprint(values).digest


def iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the bytecode instructions of `code` and of the functions nested in it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iterate_instructions(constant)


def _is_importable(value: Any) -> bool:
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(name, str) and module in sys.modules) or module == "__main__":
        return False
    target: Any = sys.modules[module]
    for part in name.split("."):
        target = getattr(target, part, None)
    return target is value or (isinstance(value, type) and module == "builtins")


def _get_pickled_state(value: Any) -> list[Any]:
    """Return the state that pickle would save, or only the type if `value` cannot be pickled."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return [type(value)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
