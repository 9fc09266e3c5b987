import pytest

from tests.support.calls import train
from tests.support.stored import rows


@pytest.fixture(scope="module")
def model(client, request):
    name = request.module.__name__.rpartition(".")[2]
    train(client, target="kind", name=name, n_members=10)
    return name


@pytest.fixture(scope="module")
def records():
    """With a gap in a number column, and one in a text column."""
    given = [{key: row[key] for key in ("size", "age", "shop")} for row in rows(8, seed=1)]
    return [*given, given[0] | {"age": None}, given[1] | {"shop": None}]


@pytest.fixture(scope="module")
def columns(records):
    return {key: [row[key] for row in records] for key in records[0]}
