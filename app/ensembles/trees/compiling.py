"""Kernels whose memory all comes from their caller.

Numba counts references to arrays with atomic instructions, which in a node of three rows cost more
than the search itself. Code that allocates nothing can do without, and compiles faster too.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_BARE = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def bare_kernel(function: F) -> F:
    """Like `jit.kernel`. The cache only watches the kernel's own file, and not its pieces'."""
    return cast(F, numba.njit(cache=True, nogil=True, **_BARE)(function))


def piece(function: F) -> F:
    """A part of a bare kernel, which Python cannot call."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_BARE)(function))
