"""A few rows, which are read cell by cell, give what they would as columns."""

import random

import numpy as np
import pytest

from app.errors import MotleyError
from app.tables import encoding
from app.tables.formats.records import RowTable
from tests.support.reading import encoded, learned

WORDS = ["good", "bad", "quick", "slow", "parcel", "arrived", "never", "again", "very", "price"]
ODD = [
    *(None, "", " ", "NA", float("nan"), float("inf"), True, "TRUE", 1, 1.0, 2.5, 2**60, [1]),
    *("2", "02", "2.50", "2,5", "12%", "#N/A", "north ", "North", "east"),
    *("2024-02-30", "2024-03-01T10:00"),
]


def record(chance):
    return {
        "size": round(chance.gauss(0, 5), 2),
        "count": chance.randint(0, 99),
        "shop": chance.choice(["north", "south"]),
        "grade": chance.choice([1, 2, 3]),
        "open": chance.random() < 0.5,
        "when": f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
        "note": " ".join(chance.choices(WORDS, k=9)),
        "share": f"{chance.randint(1, 99)}%",
    }


@pytest.fixture(scope="module")
def schema():
    chance = random.Random(0)
    rows = [record(chance) | {"y": chance.random()} for _ in range(300)]
    return learned(rows, types={"grade": "categorical", "note": "text"}).schema


def outcome(schema, rows):
    try:
        found = encoded(schema, rows)
    except MotleyError as error:
        return error.code, error.detail
    return np.nan_to_num(found.X, nan=-12345).tolist(), found.warnings


def test_any_cell_gives_the_same_values_warnings_and_errors(schema, monkeypatch):
    chance = random.Random(1)
    tables = [
        [record(chance) | beside | {name: cell}, *[record(chance)] * chance.randint(0, 1)]
        for name in [*record(chance), "y"]
        for cell in ODD
        for beside in ({}, {"size": "1.234"})
    ]
    by_rows = [outcome(schema, rows) for rows in tables]
    monkeypatch.setattr(RowTable, "rows_by", lambda *_: None)
    for rows, found in zip(tables, by_rows, strict=True):
        assert found == outcome(schema, rows), rows


def test_only_the_columns_that_need_it_are_read_as_columns(schema, monkeypatch):
    read, whole = [], encoding._encode_feature

    def noted(reader, feature, column):
        read.append(feature.name)
        return whole(reader, feature, column)

    monkeypatch.setattr(encoding, "_encode_feature", noted)
    encoded(schema, [record(random.Random(2)) | {"shop": "north "}])
    assert read == ["when", "note", "share"]
