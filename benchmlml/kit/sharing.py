"""A cache of the intermediate results that the candidates of a grid have in common."""

from collections.abc import Callable, Hashable
from typing import Any


class SharedWork:
    """A cache of results that depend on one training set.

    Tuning passes the same object to every ``fit(X, Y, shared=...)`` on the same rows and masks, and to
    no other fit. A key must contain every parameter that its result depends on, and a cached result
    must not be modified.
    """

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._latest: dict[Hashable, tuple[Hashable, Any]] = {}

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the cached result for `key`, computing it on the first request.

        Parameters
        ----------
        key : hashable
            The name of the result and the parameters that it depends on.
        compute : callable
            Computes the result, without arguments.

        Returns
        -------
        object
            The result of `compute`.
        """
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]

    def latest[T](self, name: Hashable, params: Hashable, compute: Callable[[], T]) -> T:
        """Return a cached result, keeping only one per `name`. Use it for large results, such as a kernel.

        Parameters
        ----------
        name : hashable
            The name of the result.
        params : hashable
            The parameters that it depends on. A new value evicts the cached result.
        compute : callable
            Computes the result, without arguments.

        Returns
        -------
        object
            The result of `compute`.
        """
        if name not in self._latest or self._latest[name][0] != params:
            self._latest.pop(name, None)
            self._latest[name] = (params, compute())
        return self._latest[name][1]
