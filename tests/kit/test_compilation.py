import numba
import pytest
from numba.core.caching import CacheImpl

from benchmlml.kit.compilation import compile_loop


def add_one(value):
    return value + 1


def test_compilation_needs_no_writable_cache_directory(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator available"):
        numba.njit(cache=True)(add_one)
    assert compile_loop()(add_one)(2) == 3
