"""One thread for linear algebra while any fit runs, as in a job's process.

Fits have threads of their own, and more beneath them would change their last digits.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits: list[threadpool_limits] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the process's, so whichever fit ends last restores what the first one found."""
    import sklearn.ensemble  # noqa: F401  (Only libraries that are loaded can be limited.)

    with _lock:
        _limits.append(threadpool_limits(1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
