"""How numeric loops are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and release the GIL so that workers can be threads.

    Arithmetic may be reordered to vectorise, but NaN and infinity keep their meaning.
    """
    reorder = {"reassoc", "contract", "arcp", "nsz", "afn"}
    compiled: Callable[P, R] = numba.njit(cache=True, nogil=True, fastmath=reorder, error_model="numpy")(
        function
    )
    return compiled
