import pytest

from app.python.blas import one_blas_thread


@pytest.fixture(autouse=True, scope="module")
def as_in_a_job():
    """Threads of BLAS's own would also spin against the other test processes."""
    with one_blas_thread():
        yield
