"""A data frame as a table. It is read as the same table in Parquet would be."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from ..tables import Table
from ..tables.formats.records import RowTable
from ..tables.frames import SeriesColumn
from ..tables.table import Column
from .frames import Inputs, kind_of, to_polars

_FEW_ROWS = 32
_PLAIN = {type(None), bool, int, float, str}


def table_of(frame: Any, options: Mapping[str, Any], inputs: Inputs) -> Table:
    whole = to_polars(frame, options, inputs)
    return Table(len(whole), [SeriesColumn(one.name, one, typed=True) for one in whole])


def table_to_predict(frame: Any, options: Mapping[str, Any], inputs: Inputs) -> Table:
    """The same, but a few rows are not turned into columns unless they have to be."""
    if isinstance(frame, pl.DataFrame) and 0 < len(frame) <= _FEW_ROWS:
        if not any(kind.is_temporal() or kind == pl.Object for kind in frame.dtypes):
            return _FewRows(frame, frame.rows(), frame.columns, options, inputs)
    elif kind_of(frame) == "pandas" and 0 < len(frame) <= _FEW_ROWS:
        rows = frame.to_numpy(object).tolist()
        return _FewRows(frame, rows, frame.columns.tolist(), options, inputs)
    elif isinstance(frame, list) and len(frame) == 1 and isinstance(frame[0], dict):
        return _FewRows(frame, [frame[0].values()], list(frame[0]), options, inputs)
    return table_of(frame, options, inputs)


class _FewRows(RowTable):
    def __init__(
        self,
        frame: Any,
        rows: list[Any],
        names: list[Any],
        options: Mapping[str, Any],
        inputs: Inputs,
    ) -> None:
        # `...` is no plain cell, so it has its column read.
        rows = [[cell if type(cell) in _PLAIN else ... for cell in row] for row in rows]
        super().__init__(rows, names)
        self._frame, self._options, self._inputs = frame, options, inputs

    @cached_property
    def columns(self) -> list[Column]:  # type: ignore[override]
        return table_of(self._frame, self._options, self._inputs).columns

    def rows_by(self, names: Sequence[str], passed_over: frozenset[str]) -> list[Any] | None:
        """None if a column has several types, and so is text."""
        for cells in zip(*self._rows, strict=True) if self.n_rows > 1 else ():
            if len({type(cell) for cell in cells if cell is not None and cell == cell}) > 1:
                return None
        return super().rows_by(names, passed_over)

    def column_of(self, name: str, cells: list[Any]) -> Column:
        frame = self._frame
        alone = [{name: frame[0][name]}] if isinstance(frame, list) else frame[[name]]
        return table_of(alone, {}, tuple).columns[0]
