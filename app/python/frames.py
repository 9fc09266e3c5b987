"""Data frames as Polars holds them, and back. Polars' own conversions would need pyarrow."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from datetime import UTC, date
from decimal import Decimal
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from ..errors import Invalid
from .options import listed, members_of, named_columns

Frames: TypeAlias = Literal["pandas", "polars"]
Inputs: TypeAlias = Callable[[], Collection[str]]
"""Gives the columns that a model reads, if anyone needs to know."""


def kind_of(table: Any) -> Frames | None:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return "polars"
    pandas = sys.modules.get("pandas")
    return "pandas" if pandas and isinstance(table, pandas.DataFrame) else None


def to_polars(table: Any, options: Mapping[str, Any], inputs: Inputs = tuple) -> pl.DataFrame:
    """A pandas index becomes a column only if an option or the model names it."""
    try:
        frame = _converted(table, options, inputs)
    except UnicodeEncodeError as error:
        raise Invalid(
            "unreadable_value",
            f"The text {error.object!a:.80} holds half of a surrogate pair, which is no character.",
        ) from error
    if not frame.width and isinstance(table, Sized) and len(table):
        raise Invalid("missing_column", f"The table has {len(table):,} row(s), but no column.")
    return frame


def _converted(table: Any, options: Mapping[str, Any], inputs: Inputs) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        frame = table.lazy().collect()
        objects = (one for one in frame if one.dtype == pl.Object)
        return frame.with_columns(from_cells(one.to_list()).alias(one.name) for one in objects)
    if kind_of(table) == "pandas":
        columns = [(_name(name), series) for name, series in table.items()]
        for level in table.index.names:
            hidden = level is not None and level not in table.columns
            if hidden and str(level) in {*named_columns(options), *inputs()}:
                columns.append((str(level), table.index.get_level_values(level).to_series()))
        for name, count in Counter(name for name, _ in columns).items():
            if count > 1:
                raise Invalid(
                    "duplicate_column",
                    f"The frame has {count} columns named {name!r:.80}. Give each its own name.",
                )
        return pl.DataFrame({name: _from_pandas(series) for name, series in columns})
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return pl.DataFrame({str(n): from_cells([row.get(n) for row in table]) for n in names})
    raise Invalid(
        "missing_table",
        f"The table is a {type(table).__name__}. Give a pandas or Polars data frame, a list of "
        "dictionaries or a file's path. MotleyClassifier and MotleyRegressor take arrays.",
    )


def with_categories(table: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Training's options, so that a categorical column of numbers or codes stays categorical."""
    if (kind := kind_of(table)) == "pandas":
        coded = {_name(n): t.categories for n, t in table.dtypes.items() if t.name == "category"}
    elif kind == "polars":
        frame = table.lazy().select(pl.selectors.categorical() | pl.selectors.enum()).collect()
        coded = {one.name: one.drop_nulls().unique() for one in frame}
    else:
        coded = {}
    names = [name for name, values in coded.items() if any(_has_digits(one) for one in values)]
    given = dict(options)
    if given.get("target") in names and not (given.get("task") or given.get("loss")):
        given["task"] = "classification"
    taken = named_columns({**given, "keep": None}) | set(listed(given.get("ignore")))
    # A stored model brings its own types.
    stored = any("model_id" in member for member in members_of(given) or ())
    if not stored and (types := {name: "categorical" for name in names if name not in taken}):
        given["types"] = types | dict(given.get("types") or {})
    return given


def as_frame(frame: pl.DataFrame, kind: Frames | None, index: Any = None) -> Any:
    """With no `kind`, pandas if that is installed."""
    if kind == "polars" or (kind is None and find_spec("pandas") is None):
        return frame
    pandas = import_module("pandas")
    columns = {series.name: _to_pandas(pandas, series) for series in frame}
    return pandas.DataFrame(columns, index, copy=False)


def answer_to(table: Any, answer: pl.DataFrame, keep: Any, otherwise: Frames | None) -> Any:
    """A frame like `table`: of its kind, with its index, and with its own kept columns."""
    if (kind := kind_of(table)) is None:
        return as_frame(answer, otherwise)
    if isinstance(table, pl.LazyFrame):
        return answer
    names = listed(keep)
    own = {_name(name): name for name in table.columns} if names else {}
    names = list(own) if "*" in names and "*" not in own else list(dict.fromkeys(names))
    kept = {
        shown: table[own[n]] for shown, n in zip(answer.columns, names, strict=False) if n in own
    }
    if kind == "polars":
        return answer.with_columns(**kept) if kept else answer
    result = as_frame(answer, kind, table.index.copy())
    for name, series in kept.items():
        result[name] = series.array.copy()
    return result


def from_array(values: Any) -> pl.Series:
    """`[row]`, from NumPy."""
    kind = values.dtype.kind
    if kind == "f":
        width = np.float32 if values.itemsize <= 4 else np.float64
        return pl.Series(values.astype(width, copy=False), nan_to_null=True)
    if kind in "mM" and np.datetime_data(values.dtype)[0] not in ("ms", "us", "ns"):
        values = values.astype(f"{kind}8[ms]")
    return pl.Series(values) if kind in "biumM" else from_cells(values.tolist())


def from_cells(cells: Sequence[Any]) -> pl.Series:
    """Python's objects. A column of several types is text, as it would be in a CSV file."""
    cells = [None if _is_missing(cell) else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}

    def each(convert: Callable[[Any], Any], dtype: Any) -> pl.Series:
        return pl.Series([cell if cell is None else convert(cell) for cell in cells], dtype=dtype)

    def all_are(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if all_are(bool, np.bool_):
        return each(bool, pl.Boolean)
    if all_are(Integral):
        fits = all(cell is None or abs(int(cell)) < 2**63 for cell in cells)
        return each(int, pl.Int64) if fits else each(str, pl.String)
    if all_are(Real, Decimal):
        return each(float, pl.Float64)
    if all_are(list, tuple, dict, np.ndarray):  # Refused by name if it is used, as in Parquet.
        return each(lambda cell: [str(cell)], pl.List(pl.String))
    return each(_text, pl.String)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(cell != cell)
    return type(cell).__name__ in ("NAType", "NaTType")


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _name(label: Any) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _has_digits(value: Any) -> bool:
    return any(map(str.isdigit, str(value)))


def _from_pandas(series: Any) -> pl.Series:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy())
    if dtype.name == "category":
        codes = pl.Series(series.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return _from_pandas(dtype.categories.to_series()).gather(codes)
    if dtype.name.startswith("period"):
        return _from_pandas(series.dt.to_timestamp())
    zone = getattr(dtype, "tz", None)
    # A zone with no name, such as a fixed offset, goes as text with each row's offset.
    if name := "UTC" if zone is UTC else getattr(zone, "key", getattr(zone, "zone", None)):
        moments = from_array(series.dt.tz_convert(None).to_numpy())
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(name)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return from_array(values).set(pl.Series(series.isna().to_numpy()), None)
    return from_cells(series.tolist())


def _to_pandas(pandas: Any, series: pl.Series) -> Any:
    dtype = series.dtype
    if zone := getattr(dtype, "time_zone", None):
        return pandas.Series(series.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(zone).array
    if series.has_nulls() and (dtype.is_integer() or dtype == pl.Boolean):
        return pandas.array(series.to_list(), "Int64" if dtype.is_integer() else "boolean")
    return series.to_numpy(writable=True)
