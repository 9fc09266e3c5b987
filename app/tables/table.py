"""A table as it arrived: named columns of cells, with no meaning given to them yet."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import Fault, Invalid, Notice
from .cells import EXACT_INTEGERS, PLAIN_NUMBER, Cell, shown, shows_point, tidy
from .options import ReadOptions

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = NDArray[np.float32]


class Distinct(NamedTuple):
    """Columns repeat themselves, so each different cell is read only once."""

    cells: list[Cell]
    of_row: Ints
    """`[row]`: which of the cells it holds."""

    def counts(self) -> Ints:
        return np.bincount(self.of_row, minlength=len(self.cells))


class Moments(NamedTuple):
    seconds: Floats
    """`[row]`, since 1970 in UTC. A time without a zone is taken as UTC."""
    zones: Floats | None
    """`[row]`: the seconds by which its clock is ahead of UTC, or NaN. None if no row says."""


class Column(ABC):
    """`distinct` is the definition. The `plain_` methods are short cuts to the same result."""

    def __init__(self, name: str, typed: bool) -> None:
        self.name = tidy(name)
        self.typed = typed
        """Whether its format tells text from numbers, as JSON does and CSV does not."""
        self.percent: Floats | None = None
        """`[row]`: what its number is multiplied by to give the percentage that was shown, or 0."""
        self.durations = False
        """Whether its numbers are lengths of time, in seconds."""
        self.rows_before = 0
        """If it is a chunk of a file: how many rows the earlier chunks had."""
        self.in_file: Callable[[Callable[[Column], Ints]], Ints] | None = None
        """If it is a chunk of a file: sums a count over all of the file's chunks, once."""

    def as_written(self) -> "Column":
        """Itself, unless its numbers were parsed in passing, which made `1.10` into 1.1."""
        return self

    def written(self) -> Any:
        """Its cells as they arrived: a list, or a Polars series."""
        return [self.distinct.cells[index] for index in self.distinct.of_row.tolist()]

    @abstractmethod
    def at(self, rows: Sequence[int]) -> list[Cell]: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Column": ...

    @cached_property
    def distinct(self) -> Distinct:
        return self._distinct()

    @abstractmethod
    def _distinct(self) -> Distinct: ...

    def count_distinct(self) -> tuple[int, int]:
        """How many different cells it has, and how many rows are filled."""
        cells, counts = self.distinct.cells, self.distinct.counts()
        filled = [index for index, cell in enumerate(cells) if cell not in (None, "")]
        return len(filled), int(counts[filled].sum())

    @abstractmethod
    def plain_numbers(self, markers: Sequence[str]) -> tuple[Floats, str | None] | None:
        """If every cell is missing or beyond doubt a quantity: the values, and any decimal mark."""

    def rows_matching(self, pattern: str) -> Ints:
        """The rows whose text holds a regular expression, written in what Python and Rust share."""
        search = re.compile(pattern).search
        fits = [isinstance(cell, str) and bool(search(cell)) for cell in self.distinct.cells]
        return np.flatnonzero(np.array(fits, np.bool_)[self.distinct.of_row])

    def plain_times(self) -> Moments | None:
        """If every cell is missing or beyond doubt a moment."""
        return None


class BadCells(Invalid):
    """A refusal that is the fault of some rows only."""

    rows: Sequence[int] = ()
    """From 0, in their column. None are listed if the whole column is at fault."""
    reasons: Callable[[], list[str]] = list
    """One for each of those rows."""


def nested_value(name: str, row: int) -> BadCells:
    return BadCells(
        "nested_value",
        f"Row {row} of {shown(name)} holds a list or an object, but a cell must be a number, text, "
        "a boolean or null. Flatten the column, or leave it out with `ignore`.",
        [Fault(name, row, "This is not a single value.")],
    )


class ListColumn(Column):
    def __init__(self, name: str, cells: Sequence[Any], typed: bool = True) -> None:
        super().__init__(name, typed)
        self._cells = cells

    def at(self, rows: Sequence[int]) -> list[Cell]:
        self._kinds  # noqa: B018  (It refuses nested values.)
        return [self._cells[row] for row in rows]

    def written(self) -> list[Any]:
        return list(self._cells)

    def take(self, rows: Ints) -> Column:
        taken = ListColumn(self.name, [self._cells[row] for row in rows.tolist()], self.typed)
        taken.percent = None if self.percent is None else self.percent[rows]
        taken.durations = self.durations
        return taken

    @cached_property
    def _kinds(self) -> set[type]:
        kinds = set(map(type, self._cells))
        if list in kinds or dict in kinds:
            rows = [i for i, cell in enumerate(self._cells) if isinstance(cell, list | dict)]
            error = nested_value(self.name, rows[0] + 1)
            error.rows, error.reasons = rows, lambda: [error.errors[0].detail] * len(rows)
            raise error
        return kinds

    def _distinct(self) -> Distinct:
        # To a dict, True is 1 and no NaN is another.
        keys = self._cells
        if self._kinds & {bool, float}:
            keys = [_key(cell) for cell in keys]
        place = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        return Distinct(list(place), np.fromiter(map(place.get, keys), np.int64, len(keys)))

    def plain_numbers(self, markers: Sequence[str]) -> tuple[Floats, str | None] | None:
        if self._kinds <= {int, float, type(None)}:
            with suppress(OverflowError):
                values = np.array(self._cells, dtype=np.float64)
                if int not in self._kinds or not (np.abs(values) >= EXACT_INTEGERS).any():
                    return values, None
        elif self._kinds == {str} and all(map(PLAIN_NUMBER.fullmatch, filter(None, self._cells))):
            telling = any(map(shows_point, self._cells))
            if telling or not any("." in cell for cell in self._cells):
                values = np.array([float(cell or "nan") for cell in self._cells])
                return values, "." if telling else None
        return None


def _key(cell: Cell) -> Cell:
    return str(cell).lower() if isinstance(cell, bool) else None if cell != cell else cell


NOT_DATA = "The row holds totals, a note or a header, and is not data."


class Aside(NamedTuple):
    """Rows that were skipped although they hold something."""

    source_rows: Ints
    columns: list[Column]
    reason: str = NOT_DATA


@dataclass
class Table:
    n_rows: int
    columns: list[Column]
    notices: list[Notice] = field(default_factory=list)
    named: bool = True
    """False for lists that came without `columns`."""
    labels: Column | None = None
    """What was sent as `y`."""
    decimal_commas_likely: bool = False
    """Whether its separator is the one used where commas are decimal marks."""
    skipped: Sequence[int] = ()
    """The file's rows that are not in the table, in order. The row below the header is 1."""
    source_rows_before: int = 0
    """If it is a chunk of a file: how many of the file's rows came before it."""
    set_aside: Sequence[Aside] = ()

    @property
    def source_rows(self) -> Ints:
        """`[row]`: its row in the file."""
        every = np.arange(1, self.n_rows + len(self.skipped) + 1)
        skipped = np.array(self.skipped, np.int64) - self.source_rows_before
        return np.delete(every, skipped - 1) + self.source_rows_before

    def without(self, rows: Sequence[int], notices: Sequence[Notice] = ()) -> "Table":
        """The table that is left when these of its rows, counted from 0, are skipped."""
        if not len(rows):
            return self
        kept = np.delete(np.arange(self.n_rows), gone := np.array(rows, np.int64))
        aside = Aside(self.source_rows[gone], [column.take(gone) for column in self.columns])
        return Table(
            len(kept),
            [column.take(kept) for column in self.columns],
            [*self.notices, *notices],
            self.named,
            self.labels and self.labels.take(kept),
            self.decimal_commas_likely,
            sorted([*self.skipped, *self.source_rows[list(rows)].tolist()]),
            self.source_rows_before,
            [*self.set_aside, aside],
        )

    def check_options(self, options: ReadOptions) -> None:
        """Refuse those that its format has no use for, unless its reader did."""

    def take(self, rows: Ints) -> "Table":
        """Some of its rows, as a table of their own."""
        columns = [column.take(rows) for column in self.columns]
        return Table(len(rows), columns, [], self.named, None, self.decimal_commas_likely)

    def records(self) -> list[dict[str, Any]] | None:
        """Its rows, if they came as objects."""
        return None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """A refusal also tells how the file was read: the wrong sheet may be its whole cause."""
        try:
            yield
        except Invalid as error:
            unsaid = (one.message for one in self.notices if one.message not in error.detail)
            error.detail = " ".join([error.detail, *unsaid])
            raise
