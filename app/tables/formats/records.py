"""Tables that arrive as rows: JSON, and the shortest text files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...errors import MAX_FAULTS, Fault, Invalid
from ..cells import shown, tidy
from ..echo import EMPTY_ROW
from ..options import Limits, ReadOptions
from ..table import Aside, Column, ListColumn, Table

_FEW_CELLS, _FEW_ROWS = 4096, 100
"""Up to either, taking the rows as they are is quicker than turning them into columns."""


class RowTable(Table):
    """Its columns are only gathered when asked for, which a small prediction never does."""

    typed = False

    def __init__(self, rows: list[Any], names: list[str]) -> None:
        self._rows, self._names = rows, names
        self.n_rows, self.notices = len(rows), []

    @cached_property
    def columns(self) -> list[Column]:  # type: ignore[override]
        if self._rows and isinstance(self._rows[0], dict):
            return [ListColumn(name, [row.get(name) for row in self._rows]) for name in self._names]
        by_column = zip(*self._rows, strict=True) if self._rows else [()] * len(self._names)
        return [ListColumn(*pair, self.typed) for pair in zip(self._names, by_column, strict=True)]

    def records(self) -> list[dict[str, Any]] | None:
        return self._rows if self._rows and isinstance(self._rows[0], dict) else None

    @cached_property
    def has_commas(self) -> bool:
        rows = (row.values() if isinstance(row, dict) else row for row in self._rows)
        return any("," in cell for row in rows for cell in row if type(cell) is str)

    def column_of(self, name: str, cells: list[Any]) -> Column:
        """One column without the others, given its cells in `rows_by`."""
        return ListColumn(name, cells, self.typed)

    def rows_by(self, names: Sequence[str], passed_over: frozenset[str]) -> list[Any] | None:
        """Its rows as sequences in the order of `names`, if that takes no work."""
        own, n_rows = self._names, self.n_rows
        if not n_rows or self.notices or (n_rows > _FEW_ROWS and n_rows * len(own) > _FEW_CELLS):
            return None
        if not self.named:
            return self._rows if len(own) == len(names) else None
        if own != names and not passed_over.issuperset(set(own) ^ set(names)):
            return None
        if isinstance(self._rows[0], dict):
            return [map(row.get, names) for row in self._rows]
        if own == names:
            return self._rows
        place = {name: index for index, name in enumerate(own)}
        order = [place[name] for name in names]
        return (
            [map(row.__getitem__, order) for row in self._rows] if len(place) == len(own) else None
        )


class _JsonTable(RowTable):
    typed = True

    def __init__(self, rows: list[Any], names: list[str], named: bool, labels: Any) -> None:
        super().__init__(rows, names)
        self.named, self.labels = named, None if labels is None else ListColumn("y", labels)

    def check_options(self, options: ReadOptions) -> None:
        if options.sheet is not None:
            raise Invalid("invalid_option", "`sheet` is set, but the table is JSON. Leave it out.")


def read_json(
    rows: Any = None,
    columns: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    limits: Limits,
    forgive: bool = False,
) -> Table:
    """The arguments are the keys of the request's body. To `forgive` is to set aside the rows
    that are not shaped as the others are, rather than refuse the table."""
    if (rows is None) == (X is None):
        raise Invalid(
            "missing_table",
            "The body needs exactly one of `rows` and `X`, as in "
            '{"rows": [{"age": 41}]} or {"X": [[41]]}.',
        )
    key, rows = ("rows", rows) if X is None else ("X", X)
    if not isinstance(rows, list):
        raise _misshapen(f"`{key}` must be a list of rows. Put even a single row in [...].")
    if y is not None and not (isinstance(y, list) and len(y) == len(rows)):
        found = f"has {len(y):,}" if isinstance(y, list) else "is not a list"
        raise _misshapen(
            f"`y` must have one label for each of the {len(rows):,} rows, but {found}."
        )

    if forgive and (unlike := _unlike(rows, columns)):
        limits.check_shape(len(rows), max(len(one) for one in rows if isinstance(one, list | dict)))
        alike = [row for index, row in enumerate(rows) if index not in unlike]
        return _setting_aside(read_json(alike, columns, limits=limits), rows, unlike)

    kinds = set(map(type, rows))
    if kinds == {dict}:
        if columns is not None:
            raise _misshapen("The rows are objects, which name their columns. Leave out `columns`.")
        names = list(rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows)))
    elif kinds <= {list}:
        names = _names(rows, columns, limits)
    else:
        odd = next((row for row in rows if not isinstance(row, list | dict)), rows[-1])
        raise _misshapen(
            f"The rows must be all objects or all lists, but `{key}` holds {shown(odd)}. "
            "One row of values is [[1, 2]], not [1, 2]."
        )
    limits.check_shape(len(rows), len(names))
    return _JsonTable(rows, names, kinds == {dict} or columns is not None, y)


def _unlike(rows: list[Any], columns: Any) -> dict[int, str]:
    """By row, how it differs from the usual shape. Empty if no row has a shape to go by."""
    shapes = [len(row) if type(row) is list else -1 if type(row) is dict else None for row in rows]
    counts = Counter(shape for shape in shapes if shape)
    if not counts:
        return {}
    usual = len(columns) if isinstance(columns, list) else counts.most_common(1)[0][0]
    if usual not in counts:
        return {}

    def reason(row: Any) -> str:
        if row in (None, [], {}):
            return EMPTY_ROW
        if usual > 0 and isinstance(row, list):
            return f"The row has {len(row)} values, but the others have {usual}."
        return f"The row is not {'a list' if usual > 0 else 'an object'}, as the others are."

    return {index: reason(rows[index]) for index, shape in enumerate(shapes) if shape != usual}


def _setting_aside(table: Table, rows: list[Any], reasons: dict[int, str]) -> Table:
    """`table` lacks those of the `rows` that have `reasons`."""
    by_reason, asides = defaultdict(list), []
    for index, reason in reasons.items():
        by_reason[reason].append(index)
    for reason, indices in by_reason.items():
        lists: list[Any] = [rows[at] if isinstance(rows[at], list) else [] for at in indices]
        columns: list[Column] = [
            ListColumn("", [row[place] if place < len(row) else None for row in lists])
            for place in range(len(table.columns))
        ]
        asides.append(Aside(np.array(indices) + 1, columns, reason))
    table.skipped, table.set_aside = [index + 1 for index in reasons], asides
    return table


def _names(rows: list[list[Any]], columns: Any, limits: Limits) -> list[str]:
    if columns is not None and not (
        isinstance(columns, list) and all(type(name) in (str, int) for name in columns)
    ):
        raise _misshapen("`columns` must be a list of names.")
    width = len(columns if columns is not None else rows[0] if rows else ())
    limits.check_shape(len(rows), width)
    if set(map(len, rows)) - {width}:
        lengths = ((number, len(row)) for number, row in enumerate(rows, 1) if len(row) != width)
        source = "the first row" if columns is None else "`columns`"
        raise ragged(
            [pair for pair, _ in zip(lengths, range(MAX_FAULTS), strict=False)], width, source
        )
    if columns is None:
        return [f"x{index}" for index in range(width)]
    return [tidy(str(name)) for name in columns]


def ragged(lengths: list[tuple[int, int]], width: int, source: str, advice: str = "") -> Invalid:
    """`lengths` holds each wrong row's number, and how many values it has."""
    row, length = lengths[0]
    return Invalid(
        "ragged_rows",
        f"Row {row} has {length} values, but {source} has {width}. "
        f"Give every row one value for each column.{advice}",
        [Fault(None, row, f"It has {length} values, not {width}.") for row, length in lengths],
    )


def _misshapen(detail: str) -> Invalid:
    return Invalid("misshapen_table", detail)
