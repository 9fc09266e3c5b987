"""Encoding a few rows cell by cell, which is far quicker than gathering them into columns."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .cells import EXACT_INTEGERS, PLAIN_NUMBER, as_written
from .formats.records import RowTable
from .schema import Schema
from .table import Matrix


def encode_plain(
    schema: Schema, table: RowTable, rows: list[Iterable[Any]], points: bool
) -> tuple[Matrix, set[int]]:
    """`[row, feature]` for the cells that are a number, a known category or null, as most are; and
    the features that have any other cell, which are left to be read as columns.

    `points` says whether the options allow decimal points.
    """
    values: list[float] = []
    encodings, left = schema.plain_encodings, set(schema.never_plain)
    points = points and schema.has_points and not table.decimal_commas_likely
    for row in rows:
        for cell, (offset, codes, cuts) in zip(row, encodings, strict=True):
            kind = type(cell)
            if cell is None or cell == "" or cell != cell:
                value: float | None = math.nan
            elif codes is None:
                number = cell if kind is float or kind is int else math.inf
                if kind is str and points and PLAIN_NUMBER.fullmatch(cell):
                    # Beside a decimal comma, 1.234 is a thousand times as much.
                    number = math.inf if "." in cell and table.has_commas else float(cell)
                if abs(number) >= EXACT_INTEGERS:
                    value = None
                else:
                    value = cuts.held(number - offset) if cuts else number - offset
            elif kind is str and cell in codes:
                value = codes[cell]
            else:
                whole = kind in (str, int, bool) or (kind is float and cell.is_integer())
                value = codes.get(as_written(cell)) if whole and codes else None
            if value is None:
                left.add(len(values) % len(encodings))
            values.append(math.nan if value is None else value)
    return np.array(values, np.float32).reshape(len(rows), -1), left
