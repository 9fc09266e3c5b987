"""The one way in which our kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use and cache the result on disk.

    Kernels are serial and release the GIL, so callers bring their own threads: Numba's
    `parallel=True` aborts the process under concurrent calls. They check no index.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """A piece of a kernel. Keep it in its caller's file: the cache only watches that file."""
    return cast(F, numba.njit(inline="always", nogil=True, error_model="numpy")(function))
