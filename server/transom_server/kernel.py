"""How numeric loops are compiled."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

P = ParamSpec("P")
R = TypeVar("R")


class _MachineCodeCache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing the whole compiler and SciPy, a third of a command's start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and release the GIL so that workers can be threads.

    Arithmetic may be reordered to vectorise, but NaN and infinity keep their meaning.
    Matrix products and `np.linalg` are best left out, since they load SciPy.
    """
    return _compiled(function, nogil=True)


def brief_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """One that takes only microseconds, and keeps the GIL: getting it back would take longer."""
    return _compiled(function, nogil=False)


def _compiled(function: Callable[P, R], *, nogil: bool) -> Callable[P, R]:
    reorder = {"reassoc", "contract", "arcp", "nsz", "afn"}
    dispatcher = numba.njit(nogil=nogil, fastmath=reorder, error_model="numpy")(function)
    dispatcher._cache = _MachineCodeCache(function)
    compiled: Callable[P, R] = dispatcher
    return compiled
