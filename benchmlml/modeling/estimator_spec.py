"""From what a user names to an estimator that is ready to fit."""

import inspect
from annotationlib import Format
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmlml.errors import InputError, format_suggestion
from benchmlml.modeling.file_import import load_file
from benchmlml.modeling.preprocessing.input_requirements import get_input_requirements
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Algorithm, resolve_callable
from benchmlml.registry.selection import parse_selection


@dataclass(frozen=True)
class EstimatorSpec:
    """How to make an estimator. `target` is an import string, `file.py:Class`, a class or an instance."""

    target: Any
    params: Mapping[str, Any] = field(default_factory=dict)
    needs: Sequence[str] = ()

    @property
    def file(self) -> Path | None:
        """The standalone Python file that defines the estimator, if any."""
        location = self.target.rpartition(":")[0] if isinstance(self.target, str) else ""
        return Path(location) if location.endswith(".py") else None

    def build(self, /, **params: Any) -> Any:
        """Return a new estimator with the spec's parameters, overridden by `params`."""
        from sklearn.base import clone

        target = self._load_target()
        # Cloning keeps what one fit does to a parameter, such as a nested estimator, from the next fit.
        params = {name: clone(value, safe=False) for name, value in {**self.params, **params}.items()}
        if is_instance(target):
            estimator = clone(target)
        else:
            signature = inspect.signature(target, annotation_format=Format.FORWARDREF)
            arguments = {name: params.pop(name) for name in signature.parameters if name in params}
            try:
                signature.bind(**arguments)
            except TypeError as error:
                raise InputError(f"Cannot make {target.__name__}: {error}.") from None
            estimator = target(**arguments)
        _check_interface(estimator)
        if params:
            check_parameter_names(estimator, params)
            estimator.set_params(**params)
        return estimator

    def build_for_run(self, views: Sequence[int], seed: int, device: str | None, **params: Any) -> Any:
        """Like `build`, and set the views, the seed and the device wherever the user left the default."""
        estimator = self.build(**params)
        run_values = {"views": tuple(views), "random_state": seed} | ({"device": device} if device else {})
        current_params = estimator.get_params()
        overrides = {}
        for path, value in current_params.items():
            owner_path, _, name = path.rpartition("__")
            if name in run_values and path not in self.params and path not in params:
                owner = current_params[owner_path] if owner_path else estimator
                declared = inspect.signature(type(owner), annotation_format=Format.FORWARDREF).parameters.get(
                    name
                )
                if value is None or (declared and value == declared.default):
                    overrides[path] = run_values[name]
        if overrides:
            estimator.set_params(**overrides)
        return estimator

    def get_input_requirements(self, estimator: Any) -> frozenset[str]:
        """Return the needs of the record and of `estimator`."""
        return get_input_requirements(estimator, self.needs)

    def _load_target(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        if self.file is None:
            return resolve_callable(self.target)
        module, name = load_file(self.file).module, self.target.rpartition(":")[2]
        if not hasattr(module, name):
            raise InputError(f"{self.file} has no class {name!r}.{format_suggestion(name, vars(module))}")
        return getattr(module, name)


def is_instance(target: Any) -> bool:
    """Return True if `target` is an estimator, not a class or a function that makes one."""
    return hasattr(target, "fit") and not isinstance(target, type)


def check_parameter_names(estimator: Any, params: Mapping[str, Any]) -> None:
    """Raise InputError for the first key of `params` that `estimator` does not have."""
    valid_names = estimator.get_params()
    for name in sorted(params.keys() - valid_names.keys()):
        raise InputError(
            f"{type(estimator).__name__} has no parameter {name!r}.{format_suggestion(name, valid_names)} "
            f"Valid parameters: {', '.join(valid_names) or 'none'}."
        )


def get_used_device(estimator: Any) -> str | None:
    """Return the accelerator that the estimator, or one nested in it, is set to; None for the CPU."""
    values = [
        str(value) for path, value in estimator.get_params().items() if path.split("__")[-1] == "device"
    ]
    return next((value for value in values if value.startswith(("cuda", "mps", "xpu"))), None)


def _check_interface(estimator: Any) -> None:
    name = type(estimator).__name__
    for method in ("fit", "predict"):
        if not hasattr(type(estimator), method):
            raise InputError(f"{name} is not an estimator: it has no method {method}.")
    if not hasattr(estimator, "get_params"):
        raise InputError(f"{name} has no get_params. Let it inherit from sklearn.base.BaseEstimator.")


def resolve_algorithm(algorithm: Any, /, **params: Any) -> tuple[EstimatorSpec, Algorithm | None]:
    """Parse `name[a=1]`, `package.module:Class` or `file.py:Class`, or take a class or an instance.

    Return its spec, and its record if it is registered. Nothing is imported.
    """
    if not isinstance(algorithm, str):
        if not (callable(algorithm) or is_instance(algorithm)):
            raise InputError(f"An algorithm is a name, an estimator or its class, not {algorithm!r}.")
        return EstimatorSpec(algorithm, params), None
    name, bracketed_params = parse_selection(algorithm)
    params = bracketed_params | params
    if name.endswith(".py"):
        raise InputError(f"Name the class too: {name}:MyModel.")
    if ":" not in name:
        record = get_registry().algorithms[name]
        for module, command in record.find_missing_requirements().items():
            raise InputError(f"The algorithm {name!r} needs {module}. Install it with: {command}")
        return EstimatorSpec(record.estimator, params, tuple(record.needs)), record
    if file := EstimatorSpec(name).file:
        name = f"{file.expanduser().resolve()}:{name.rpartition(':')[2]}"
    return EstimatorSpec(name, params), None


def build_validated_estimator(spec: EstimatorSpec, display_name: str, /, **params: Any) -> Any:
    """Build an estimator and let it check its parameters. Any failure raises InputError."""
    try:
        estimator = spec.build(**params)
        getattr(estimator, "check_params", lambda: None)()
    except (Exception, SystemExit) as error:
        raise make_algorithm_error(display_name, error) from error
    return estimator


def make_algorithm_error(display_name: str, error: BaseException) -> InputError:
    """Return the InputError that reports `error`, which was raised while an algorithm was built."""
    prefix = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
    return InputError(f"Cannot use {display_name}: {prefix}{error}")


def make_algorithm(name: str, /, **params: Any) -> Any:
    """Make a bare, unfitted estimator.

    It has none of the preprocessing of a run. `fit_model` returns the model that a run measures.

    Parameters
    ----------
    name : str
        A registered name, ``package.module:Class`` or ``file.py:Class``, with optional parameters in
        brackets.
    **params
        Parameters of the estimator. They override those in brackets.

    Returns
    -------
    estimator
        A scikit-learn estimator.

    Raises
    ------
    InputError
        If the algorithm cannot be found or imported, or a parameter is unknown or invalid.
    """
    return build_validated_estimator(resolve_algorithm(name, **params)[0], name)
