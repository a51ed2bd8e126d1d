"""How numeric loops are compiled."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import ParamSpec, TypeVar

import numba
from numba.extending import is_jitted, register_jitable

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}, "error_model": "numpy"}
_INNER: set[object] = set()


@cache
def _sources_digest(module: str) -> str:
    """Of a module, and of all whose kernels it can reach."""
    digest, reached = sha256(), [module]
    for name in reached:
        digest.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
        for value in [*vars(sys.modules[name]).values()]:
            members = [*vars(value).values()] if _is_beside(value, module) else [value]
            reached += sorted({each.__module__ for each in members if _is_compiled(each)} - {*reached})
    return digest.hexdigest()


def _is_compiled(value: object) -> bool:
    return is_jitted(value) or (inspect.isfunction(value) and value in _INNER)


def _is_beside(value: object, module: str) -> bool:
    """Whether it is a module of the same package."""
    return inspect.ismodule(value) and value.__name__.partition(".")[0] == module.partition(".")[0]


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and release the GIL so that workers can be threads.

    Arithmetic may be reordered to vectorise, but NaN and infinity keep their meaning.
    Matrix products and `np.linalg` are best left out, since they load SciPy.
    """
    # numba's cache notices changes to a kernel's own file alone, but a kernel holds copies of those that it
    # calls. The cache goes by the function's name, so that says which sources it was compiled from.
    function.__qualname__ += f"_{_sources_digest(function.__module__)[:8]}"
    compiled: Callable[P, R] = numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
    return compiled


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """One that only kernels call. With no entry from Python and no cache of its own, it compiles sooner."""
    _INNER.add(register_jitable(forceinline=True, **_OPTIONS)(function))
    return function
