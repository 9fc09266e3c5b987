"""Reading a table as a model's schema says."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import Fault, Invalid, Notice
from .cells import is_error, listed, shown
from .columns.date_columns import read_dates
from .columns.features import encode_values
from .columns.number_columns import read_numbers
from .columns.reader import Reader, cell_error
from .columns.target import dropped_rows, read_exposure, read_groups, read_labels, read_weights
from .columns.text import encode_text
from .echo import EVERY, Echo, echo_all, kept_columns
from .formats.records import RowTable
from .links import Link
from .names import Names, is_unnamed, loose_name
from .options import ReadOptions
from .parsing.dates import DAY, is_bare_time
from .plain_rows import encode_plain
from .schema import Feature, Schema
from .table import Column, Floats, Ints, ListColumn, Mask, Matrix, Table

_BLOCK_CELLS = 2**16

OPTIONAL_ABSENT = "optional_column_absent"
"""The code of the one warning that `strict` lets pass."""


@dataclass(slots=True)
class Encoded:
    schema: Schema
    X: Matrix
    y: Floats | Ints | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    times: Floats | None = None
    warnings: list[Notice] = field(default_factory=list)
    source_rows: Ints | None = None
    """`[row]`: its row in the file, from 1. None if no row was skipped or dropped."""
    exposure: Floats | None = None
    folds: Ints | None = None
    links: list[Link] = field(default_factory=list)
    """At training, the columns through which rows may give each other away."""
    faults: dict[int, str] | None = None
    """The rows of X, from 0, that were forgiven, and why they could not be read."""
    echo: Echo | None = None

    def take(self, rows: Mask | slice) -> "Encoded":
        """Some of the rows that are to be predicted."""
        arrays = {name: getattr(self, name) for name in ("X", "source_rows", "exposure")}
        return replace(self, **{name: one[rows] for name, one in arrays.items() if one is not None})


def encode_echoing(
    schema: Schema, table: Table, options: ReadOptions, keep: Sequence[str] | None
) -> Encoded:
    """The rows that can be predicted, with the `echo` of those that were sent."""
    encoded = encode(schema, table, options)
    if not keep and not options.forgives:
        return encoded
    if not (table.columns or table.n_rows):
        kept = keep and {name: list[Any]() for name in keep if name != EVERY}
        return replace(encoded, echo=Echo(kept or None, [] if options.forgives else None))
    if keep and not table.named:
        match_columns(Reader(table, options), schema)  # It gives the columns their names.
    if options.forgives:
        echo, good = echo_all(table, encoded.X, encoded.faults or {}, keep)
        encoded = replace(encoded.take(good), source_rows=None, faults=None)
    else:
        echo = Echo(kept_columns(table, keep or ()))
    asked = {loose_name(name) for name in echo.kept or ()}
    warnings = [
        one
        for one in encoded.warnings
        if one.code != "extra_column" or loose_name(one.column or "") not in asked
    ]
    return replace(encoded, echo=echo, warnings=warnings)


def encode(schema: Schema, table: Table, options: ReadOptions, labels: bool = False) -> Encoded:
    """With `labels`, also the target, weights and groups, where the table has them."""
    table.check_options(options)
    plain = options.missing_values is None and schema.missing_values is None
    if plain and not labels and schema.exposure_column is None and isinstance(table, RowTable):
        rows = table.rows_by(schema.feature_names, schema.passed_over)
        if rows is not None and (encoded := _by_rows(schema, table, rows, options)):
            return encoded
    with table.explaining():
        encoded = _by_columns(schema, table, options, labels)
    if table.skipped and encoded.source_rows is None:
        encoded.source_rows = table.source_rows
    return encoded


def count_unseen(encoded: Encoded, table: Table, options: ReadOptions) -> Ints:
    """`[feature]`: how many of its NaN in `encoded` are categories that training did not see."""
    schema, reader = encoded.schema, Reader(table, options, encoded.schema.missing_values)
    counts, found = np.zeros(len(schema.features), np.int64), match_columns(reader, schema)
    for notice in (one for one in encoded.warnings if one.code == "unseen_category"):
        index, column = schema.feature_names.index(str(notice.column)), found[str(notice.column)]
        column = column.as_written()
        given = np.array([text is not None for text in reader.texts(column)])[
            column.distinct.of_row
        ]
        counts[index] = (given & np.isnan(encoded.X[:, schema.feature_of.index(index)])).sum()
    return counts


def source_rows(table: Table, kept: Mask) -> Ints | None:
    return table.source_rows[kept] if table.skipped or not kept.all() else None


def _by_columns(schema: Schema, table: Table, options: ReadOptions, labels: bool) -> Encoded:
    reader = Reader(table, options, schema.missing_values)
    found = match_columns(reader, schema)
    if not table.n_rows:
        return Encoded(
            schema, np.empty((0, len(schema.columns)), np.float32), warnings=reader.notices
        )
    X = encode_features(reader, schema, found)
    target = table.labels or found.get(schema.target)
    exposing = found[schema.exposure_column] if schema.exposure_column else None

    def unlabelled() -> Encoded:
        read = partial(read_exposure, reader)
        exposure = None if exposing is None else reader.forgiving(read, exposing, 1)
        return Encoded(schema, X, warnings=reader.notices, exposure=exposure, faults=reader.faults)

    if not labels or target is None:
        return unlabelled()

    weighing, grouping = (
        found.get(name) if name else None for name in (schema.weight_column, schema.group_column)
    )
    if weighing and all(map(reader.is_missing, target.distinct.cells)):
        weighing = None
    weights = None if weighing is None else read_weights(reader, weighing)
    y = read_labels(reader, target, schema, weights)
    if np.isnan(y).all():
        return unlabelled()
    kept, notices = dropped_rows(schema.target, y, weights)
    return Encoded(
        schema,
        X[kept],
        y[kept].astype(np.int64) if schema.classes else y[kept],
        None if weights is None else weights[kept],
        None if grouping is None else read_groups(reader, grouping, kept),
        warnings=reader.notices + notices,
        source_rows=source_rows(table, kept),
        exposure=None if exposing is None else read_exposure(reader, exposing, kept)[kept],
    )


def _by_rows(
    schema: Schema, table: RowTable, rows: list[Iterable[Any]], options: ReadOptions
) -> Encoded | None:
    """What `_by_columns` gives, or None if it has a fault to tell."""
    X, left = encode_plain(schema, table, rows, options.decimal != ",")
    if not left:
        return Encoded(schema, X)
    X, reader = X.take(schema.feature_of, axis=1), Reader(table, options)
    cells = [list(row) for row in table.rows_by(schema.feature_names, schema.passed_over) or ()]
    try:
        for index in sorted(left):
            feature, first = schema.features[index], schema.feature_of.index(index)
            column = table.column_of(feature.name, [row[index] for row in cells])
            own = side_by_side(_encode_feature(reader, feature, column))
            X[:, first : first + own.shape[1]] = own
    except Invalid:
        return None
    return Encoded(schema, X, warnings=reader.notices)


def match_columns(reader: Reader, schema: Schema) -> dict[str, Column]:
    """The table's columns under their names at training. Every feature is among them: an optional
    one that was not sent is empty."""
    found = _sent_columns(reader, schema)
    for name in [one.name for one in schema.features if one.name not in found]:
        found[name] = ListColumn(name, [None] * reader.table.n_rows)
        message = (
            f"The table lacks {shown(name)}, so it was taken as missing in every row. The model "
            "learned from it, and predicts better with it."
        )
        reader.notices += [Notice(OPTIONAL_ABSENT, message, name)] if reader.table.n_rows else []
    return found


def _sent_columns(reader: Reader, schema: Schema) -> dict[str, Column]:
    table, wanted, needed = reader.table, schema.wanted(), schema.wanted(optional=False)
    if not (table.columns or table.n_rows):
        return {}
    if not table.named:
        # A model trained on such lists also takes them as they were, with the columns it left out.
        numbered = all(re.fullmatch(r"x\d+", name) for name in schema.inputs)
        for names in (needed, schema.inputs, wanted) if numbered else (needed, wanted):
            if len(names) == len(table.columns):
                for name, column in zip(names, table.columns, strict=True):
                    column.name = name
                return dict(zip(names, table.columns, strict=True))
        raise Invalid(
            "missing_column",
            f"Each row has {len(table.columns)} values, but this model needs {len(wanted)}, one "
            f"for each feature, in this order: {listed(wanted, 20)}. Or name them in `columns`.",
        )

    names_sent, known = (
        Names([column.name for column in table.columns]),
        {*wanted, *schema.passed_over},
    )
    rivals = Names(sorted(known))
    found: dict[str, Column] = {}
    special = (schema.target, schema.weight_column, schema.group_column)
    for name in (*wanted, *(name for name in special if name is not None)):
        # A loosely spelled column belongs to this name only if it fits no other as well.
        fitting = [
            index
            for index in names_sent.matches(name)
            if [rivals.names[i] for i in rivals.matches(names_sent.names[index])] == [name]
        ]
        if fitting:
            found[name] = table.columns[names_sent.only(name, fitting)]
    if missing := [name for name in needed if name not in found]:
        advice = (
            "An exposure must be above 0 in every row: send 1 for the rate."
            if schema.exposure_column in missing
            else "Add it, with empty values if they are not known."
        )
        raise Invalid(
            "missing_column",
            f"The table lacks the column {listed(missing)}, which this model needs. It has "
            f"{listed(names_sent.names, 20) or 'none'}. {advice} If the header was misread, set "
            "`skip_rows` or `delimiter`.",
            [Fault(name, None, "This column is missing.") for name in missing],
        )
    # A second spelling of a feature is not read, so it is extra too.
    loosely_known = set(map(loose_name, schema.passed_over))
    used = {column.name for column in found.values()}
    extra = [
        name
        for name in names_sent.names
        if name not in used and loose_name(name) not in loosely_known and not is_unnamed(name)
    ]
    reader.notices += [
        Notice("extra_column", f"Passed over {shown(name)}, which the model does not know.", name)
        for name in extra[:20]
    ]
    return found


def encode_features(reader: Reader, schema: Schema, found: dict[str, Column]) -> Matrix:
    columns: list[Matrix] = []
    for feature in schema.features:
        columns += reader.forgiving(partial(_encode_feature, reader, feature), found[feature.name])
    return side_by_side(columns)


def _encode_feature(reader: Reader, feature: Feature, column: Column) -> list[Matrix]:
    if feature.type == "text":
        return [encode_text(reader, column, feature)]
    if feature.type == "categorical":
        return _codes(reader, column, feature)
    read = read_numbers if feature.type == "numeric" else read_dates
    values = read(reader, column, feature.spelling)
    if feature.type == "datetime" and abs(feature.encodings[0].offset) > DAY:
        _check_dated(column, values.values)
    for within in {one.within for one in feature.encodings}:
        if within:
            _check_predictions(column, values.values, *within)
    return [encode_values(values, encoding) for encoding in feature.encodings]


def _check_predictions(column: Column, values: Floats, low: float, high: float) -> None:
    if (wrong := ~((values >= low) & (values <= high))).any():
        kind = "a probability" if high == 1 else "a number above 0" if low > 0 else "a number"
        advice = "The column holds a member's predictions, so every row needs one."
        raise cell_error("invalid_prediction", column, wrong, f"is not {kind}", advice)


def _check_dated(column: Column, seconds: Floats) -> None:
    """A time alone would pass for one on the first day of 1970."""
    wrong = (seconds >= 0) & (seconds < DAY)
    wrong[wrong] = [is_bare_time(cell) for cell in column.at(np.flatnonzero(wrong).tolist())]
    if wrong.any():
        advice = "The model was trained on dates, so add the day."
        raise cell_error("unreadable_value", column, wrong, "is only a time", advice)


def _codes(reader: Reader, column: Column, feature: Feature) -> list[Matrix]:
    column = column.as_written()
    texts = reader.texts(column, flags=feature.encodings[0].categories == ["false", "true"])
    codes = np.array(
        [
            [None if text is None else one.codes.code(text) for text in texts]
            for one in feature.encodings
        ],
        np.float32,
    )
    given = np.array([text is not None for text in texts])
    unseen = np.isnan(codes).all(axis=0) & given
    if unseen.any() and (errors := unseen & np.array([is_error(text) for text in texts])).any():
        reader.note_errors(column)
        unseen, given = unseen & ~errors, given & ~errors
    for own, one in zip(codes, feature.encodings, strict=True):
        if one.other:
            own[np.isnan(own) & given] = len(one.categories) - 1
    if unseen.any():
        rows = np.flatnonzero(unseen[column.distinct.of_row]) + column.rows_before
        values = sorted({str(texts[index]) for index in np.flatnonzero(unseen)})
        taken = "as its library takes one" if feature.encodings[0].other else "as missing"
        message = (
            f"{shown(feature.name)} has a category that training did not see: {listed(values, 5)}, "
            f"in {len(rows):,} row(s) from row {rows[0] + 1}. It was taken {taken}."
        )
        reader.notices.append(Notice("unseen_category", message, feature.name))
    return [one[column.distinct.of_row] for one in codes]


def side_by_side(columns: list[Matrix]) -> Matrix:
    """`[row, column]`, from single columns and several, filled in blocks that stay in the cache."""
    if any(one.ndim == 2 for one in columns):
        return columns[0] if len(columns) == 1 else np.column_stack(columns)
    X = np.empty((len(columns[0]), len(columns)), np.float32)
    step = max(_BLOCK_CELLS // len(columns), 256)
    for start in range(0, len(X), step):
        X[start : start + step] = np.array([one[start : start + step] for one in columns]).T
    return X
