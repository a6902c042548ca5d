"""Methods whose signatures name only the optional inputs that a subclass uses."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any, cast

_OPTIONAL_INPUTS = frozenset({"view_mask", "label_mask", "validation"})


@functools.lru_cache(maxsize=1024)
def list_optional_inputs(function: Callable[..., Any]) -> frozenset[str]:
    """Return the optional inputs that the signature of `function` names."""
    return _OPTIONAL_INPUTS.intersection(
        inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    )


def restrict_inputs_to[F: Callable[..., Any]](
    hook_name: str, condition: Callable[[Any], bool] = lambda _: True
) -> Callable[[F], F]:
    """Return a decorator that removes the optional inputs which the method `hook_name` does not name.

    An instance has the decorated method only if it satisfies `condition`.
    """

    def decorate_method(method: F) -> F:
        return cast(F, _RestrictedMethod(method, hook_name, condition))

    return decorate_method


class _RestrictedMethod:
    """A descriptor that selects the variant of a method for the class of the instance."""

    def __init__(self, method: Callable[..., Any], hook_name: str, condition: Callable[[Any], bool]) -> None:
        self._method = method
        self._hook_name = hook_name
        self._condition = condition
        functools.update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is not None and not self._condition(instance):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._method.__name__!r}")
        variant = _make_variant(self._method, list_optional_inputs(getattr(owner, self._hook_name)))
        return variant.__get__(instance, owner)


@functools.cache
def _make_variant(method: Callable[..., Any], inputs: frozenset[str]) -> Any:
    unused = _OPTIONAL_INPUTS - inputs
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call_method(self: object, *args: Any, **kwargs: Any) -> Any:
        for name in sorted(unused.intersection(kwargs)):
            if kwargs[name] is not None:
                raise TypeError(f"{type(self).__name__}.{method.__name__}() does not use {name}.")
        return method(self, *args, **kwargs)

    parameters = [parameter for name, parameter in signature.parameters.items() if name not in unused]
    call_method.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call_method
