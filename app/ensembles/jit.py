"""How our kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_BARE = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile `function` on first use and cache the result on disk.

    Kernels are serial and release the GIL, so callers bring their own threads: Numba's
    `parallel=True` aborts the process under concurrent calls. They check no index.
    """
    return _cached(function, error_model="numpy")


def inline(function: F) -> F:
    """A piece of a kernel. Keep it in its caller's file: the cache only watches that file."""
    return cast(F, numba.njit(inline="always", nogil=True, error_model="numpy")(function))


def bare_kernel(function: F) -> F:
    """A kernel whose memory all comes from its caller.

    Numba counts references to arrays with atomic instructions, which in a node of three rows cost
    more than the search itself. Code that allocates nothing can do without.
    """
    return _cached(function, **_BARE)


def piece(function: F) -> F:
    """A part of a bare kernel, which Python cannot call. The cache does not watch its file."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_BARE)(function))


def _cached(function: F, **options: object) -> F:
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # Neither the package nor the home folder can be written to.
        return cast(F, numba.njit(nogil=True, **options)(function))
