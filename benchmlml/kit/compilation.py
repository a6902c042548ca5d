"""Just-in-time compilation of inner loops with numba."""

from collections.abc import Callable
from typing import Any

import numba


def compile_loop(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function in nopython mode and releases the GIL.

    The machine code is cached on disk. If numba finds no writable cache directory, each process
    compiles the function on its first call.

    Parameters
    ----------
    **options
        Further options of ``numba.njit``, such as ``fastmath`` or ``error_model``.

    Returns
    -------
    callable
        The decorator.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba's "no locator available".
            return numba.njit(nogil=True, **options)(function)

    return compile_function
