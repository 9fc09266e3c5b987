"""Models that are trained and served in this process, by the service's own pipeline."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import jiter
from pydantic import BaseModel, PrivateAttr, ValidationError
from pydantic_core import to_jsonable_python

from ..ensembles.execution import Threads
from ..errors import Invalid, Notice, did_you_mean
from ..pipeline import deciding, training
from ..pipeline.answers import batch
from ..pipeline.answers.flat import flat_columns
from ..pipeline.answers.predicting import Allowance, predict, read_rows
from ..pipeline.drift import measure_drift
from ..pipeline.model import Model
from ..pipeline.model_file import read_model, write_model
from ..pipeline.options import AnswerOptions, DecisionOptions, FitOptions
from ..pipeline.reports import comparing, judging
from ..pipeline.reports.effects import EffectsOptions, effects
from ..pipeline.reports.measuring import measure_diversity
from ..pipeline.retraining import inherited
from ..pipeline.seen import seen_before
from ..pipeline.writing import frame_of, write_chunks
from ..settings import usable_cores
from ..tables import Limits, ReadOptions, Table, encode, read_file, read_json
from .answers import Feature, MemberSummary, ModelFacts
from .blas import one_blas_thread
from .files import FilePath, form_of, replacing
from .frame_table import table_of, table_to_predict
from .frames import Frames, Inputs, answer_to, as_frame, kind_of, with_categories
from .notices import warn
from .options import (
    Converting,
    Deciding,
    Fitting,
    Judging,
    Measuring,
    Predicting,
    Reading,
    Reporting,
    Varying,
    listed,
    members_of,
    plain,
)
from .progress import progress_bar
from .remote import A
from .reports import Comparison, Diversity, Drift, Effects, Importance, Performance
from .uploading import uploaded

Options = TypeVar("Options", bound=BaseModel)

_NO_LIMITS = Limits(sys.maxsize, sys.maxsize, sys.maxsize)
"""A server's limits protect it from its callers. A program here is its own caller."""
_OF_A_FEATURE, _OF_A_MEMBER = set(Feature.model_fields), set(MemberSummary.model_fields)
_LISTS = ("include", "keep", "ignore", "missing_values", "classes", "features")


class _LossOptions(ReadOptions):
    loss: str | None = None


class _DiversityOptions(_LossOptions):
    include: list[str] | None = None


class _PerformanceOptions(ReadOptions, judging.PerformanceOptions):
    pass


class _EffectsOptions(ReadOptions, EffectsOptions):
    pass


class LocalModel(ModelFacts):
    """What `fit` and `load` return. Its methods are those of a `ServedModel`."""

    _model: Model = PrivateAttr()
    _frames: Frames | None = PrivateAttr(None)

    @classmethod
    def _of(cls, model: Model, frames: Frames | None = None) -> Self:
        schema, origin = model.schema, model.origin
        made = cls.model_validate(
            dict(origin)
            | {"task": schema.task, "target": schema.target, "classes": schema.classes}
            | {"loss": model.loss, "n_members": len(model.members)}
            | {"notes": origin.options.get("notes")}
            | {"members": [one.model_dump(include=_OF_A_MEMBER) for one in model.members]}
            | {"features": [one.model_dump(include=_OF_A_FEATURE) for one in schema.features]}
        )
        made._model, made._frames = model, frames
        return made

    def predict(self, table: Any, **options: Unpack[Predicting]) -> Any:
        """A frame with a row for each of the table's, and the columns of `/predict`'s CSV."""
        asked = _checked(AnswerOptions, options)
        answer = frame_of(dict(flat_columns(self._answer(table, asked), asked.include)))
        return answer_to(table, answer, asked.keep, self._frames)

    def predict_file(self, table: Any, output: FilePath, **options: Unpack[Predicting]) -> None:
        """From a CSV or Parquet file of any size to a `.parquet` file, or else CSV."""
        asked = _checked(AnswerOptions, options)
        if not isinstance(table, str | os.PathLike) or Path(table).suffix.lower() == ".json":
            columns = dict(flat_columns(self._answer(table, asked), asked.include))
            with replacing(output) as file:
                write_chunks([columns], form_of(output), file)
            return
        source = batch.Source(Path(table))
        with replacing(output) as file, progress_bar(True) as advance:
            warnings = batch.predict_file(
                self._model, source, asked, file, form_of(output), usable_cores(),
                lambda n_rows: advance("rows", n_rows, 0),
            )  # fmt: skip
        warn(warnings)

    def diversity(self, table: Any = None, **options: Unpack[Reporting]) -> Diversity:
        """Ensemble risk = average member risk − diversity."""
        model, asked = self._model, _checked(_DiversityOptions, options)
        if set(asked.include or ()) - {"pairs"}:
            raise Invalid("invalid_option", f"`include` is {asked.include}: it can only be pairs.")
        if table is None:
            pairs = model.evaluated().pairs if asked.include else None
            return _report(Diversity, model.report(asked.loss), [], pairs=pairs)
        rows = encode(model.schema, self._table(table, asked), asked, labels=True)
        found, pairs = measure_diversity(model, rows, asked.loss, bool(asked.include))
        return _report(Diversity, found, [*rows.warnings, *seen_before(model, rows)], pairs=pairs)

    def performance(self, table: Any = None, **options: Unpack[Judging]) -> Performance:
        """The usual metrics, each with its standard error and a baseline."""
        if table is None:
            held = _checked(judging.PerformanceOptions, options)
            return _report(Performance, *judging.held_out_performance(self._model, held))
        asked = _checked(_PerformanceOptions, options)
        rows = self._table(table, asked)
        found = judging.measure_performance(self._model, rows, asked, asked, usable_cores())
        return _report(Performance, *found)

    def importance(self, table: Any = None, **options: Unpack[Measuring]) -> Importance:
        """The rise in risk when each column is shuffled."""
        asked = _checked(ReadOptions if table is None else _LossOptions, options)
        if table is None:
            found, warnings = self._model.evaluated().importance, list[Notice]()
        else:
            rows, loss = self._table(table, asked), options.get("loss")
            found, warnings = judging.measure_importance(self._model, rows, asked, loss)
        return _report(Importance, found, warnings, findings=found.doubts())

    def effects(self, column: str, table: Any = None, **options: Unpack[Varying]) -> Effects:
        """The mean prediction as one column varies."""
        asked = _checked(_EffectsOptions, {**options, "column": column})
        if table is None:
            return _report(Effects, effects(self._model, asked), [])
        rows = encode(self._model.schema, self._table(table, asked), asked)
        return _report(Effects, effects(self._model, asked, rows), rows.warnings)

    def drift(self, table: Any, **options: Unpack[Reading]) -> Drift:
        """Whether the table is like the training rows."""
        read = self._table(table, asked := _checked(ReadOptions, options))
        return _report(Drift, *measure_drift(self._model, read, asked))

    def held_out(self) -> Any:
        """A frame of each judged row's number, kept cells, truth and held-out prediction."""
        return as_frame(frame_of(judging.held_out_columns(self._model)), self._frames)

    def derive(self, **options: Unpack[Deciding]) -> "LocalModel":
        """A new model with the same members and another rule."""
        derived = deciding.derive(self._model, _checked(DecisionOptions, options))
        return LocalModel._of(derived, self._frames)

    def retrain(self, table: Any, **options: Unpack[Fitting]) -> "LocalModel":
        """A new model, with this one's options but for those that you give."""
        changed: dict[str, Any] = {k: value for k, value in options.items() if value is not None}
        kept = inherited(self.method, self.options, changed, frozenset())
        return fit(table, **kept | changed)

    def save(self, path: FilePath, *, held_out: bool = False) -> None:
        """Write the file that `load` and `POST /models/import` take."""
        with replacing(path) as file:
            file.write(self._exported(held_out))

    def _exported(self, held_out: bool) -> bytes:
        return write_model(self._model, held_out)

    def __reduce__(self) -> tuple[Callable[..., "LocalModel"], tuple[bytes, Frames | None]]:
        """A pickle holds the model file, which later releases read."""
        return _unpickled, (self._exported(held_out=True), self._frames)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """The fitted model never changes, so copies share it."""
        return self._of(self._model, self._frames)

    def _table(self, table: Any, options: ReadOptions) -> Table:
        return _table(table, options, self._inputs)

    def _answer(self, table: Any, asked: AnswerOptions, threads: int = 0) -> dict[str, Any]:
        model = self._model
        rows = read_rows(model, _table(table, asked, self._inputs, table_to_predict), asked)
        threads = threads or (usable_cores() if len(rows.X) > 1 else 1)
        fields = predict(model, rows, asked, Allowance(threads))
        warn(fields["warnings"])
        return fields


def fit(
    table: Any, *, threads: int | None = None, progress: bool = True, **options: Unpack[Fitting]
) -> LocalModel:
    """Train on a frame or a file, with the options of `POST /train`."""
    members, blended = members_of(options), dict[str, LocalModel]()
    for index, member in enumerate(members or ()):
        if (model := member.get("model_id")) is None:
            continue
        if not isinstance(model := getattr(model, "model_", model), LocalModel):
            raise Invalid(
                "invalid_option",
                f"members[{index}] is not a local model. Give what `fit` or `load` returned, or "
                "blend stored models with `Client.train`.",
            )
        member["model_id"] = f"model_{index}"
        blended[member["model_id"]] = model
    asked = _checked(FitOptions, with_categories(table, {**options, "members": members}))
    if asked.dataset is not None:
        raise Invalid("invalid_option", "`dataset` needs a server. Use `Client.train`.")
    models = {model_id: one._model for model_id, one in blended.items()}
    rows = _table(table, asked, lambda: _inputs_of(blended))
    prepared = training.prepare(rows, asked, _NO_LIMITS, models)
    executor = Threads(threads or usable_cores())
    if prepared.options["time_limit"]:
        _warm_up()
    with progress_bar(progress) as advance, one_blas_thread():
        made = training.fit(
            prepared, models, executor, lambda done, total: advance("running", done, total)
        )
    warn(made.origin.warnings)
    return LocalModel._of(made, kind_of(table))


def load(model: Any, *, rows: Any = None, **options: Unpack[Converting]) -> LocalModel:
    """Open an exported file, or whatever else `Client.upload` takes. Nothing in a file is run."""
    from ..pipeline.importing.formats import with_format
    from ..pipeline.importing.model import import_model
    from ..pipeline.importing.options import ImportOptions

    content, given = uploaded(model, rows, True, options)
    data = content.read_bytes() if isinstance(content, Path) else content
    asked = with_format(data, _checked(ImportOptions, given))
    if asked.format == "motley":
        return LocalModel._of(read_model(data))
    made = import_model(data, asked)
    warn(made.origin.warnings)
    return LocalModel._of(made)


def compare(
    models: Mapping[str, LocalModel] | Sequence[LocalModel],
    table: Any = None,
    **options: Unpack[Measuring],
) -> Comparison:
    """Local models, by your names or their places: on a labelled table, or their held-out rows."""
    named = models if isinstance(models, Mapping) else {str(i): m for i, m in enumerate(models)}
    asked, rivals = _checked(_LossOptions, options), {k: one._model for k, one in named.items()}
    if len(rivals) < 2:
        raise Invalid("invalid_option", "`models` must hold at least 2 models to compare.")
    if table is None:
        found = comparing.compare_held_out(rivals, asked.loss)
    else:
        rows = _table(table, asked, lambda: _inputs_of(named))
        found = comparing.compare_on_table(rivals, rows, asked, asked.loss, usable_cores())
    return _report(Comparison, found, found.warnings)


@cache
def _warm_up() -> None:
    """As before a job, or compiling would spend the time limit."""
    from ..ensembles.warmup import warm_up

    warm_up()


def _unpickled(file: bytes, frames: Frames | None) -> LocalModel:
    """Pickles name this function, so it keeps its name and its module."""
    return LocalModel._of(read_model(file), frames)


def _inputs_of(models: Mapping[str, LocalModel]) -> set[str]:
    return {name for model in models.values() for name in model._inputs()}


def _table(
    table: Any,
    options: ReadOptions,
    inputs: Inputs,
    of_frame: Callable[[Any, Mapping[str, Any], Inputs], Table] = table_of,
) -> Table:
    if not isinstance(table, str | os.PathLike):
        return of_frame(table, vars(options), inputs)
    data = Path(table).read_bytes()
    if Path(table).suffix.lower() != ".json":
        return read_file(data, None, options, _NO_LIMITS)
    cells = jiter.from_json(data)
    return read_json(**cells if isinstance(cells, dict) else {"rows": cells}, limits=_NO_LIMITS)


def _report(kind: type[A], found: BaseModel, warnings: list[Notice], **more: object) -> A:
    warn(warnings)
    fields = found.model_dump(mode="json") | to_jsonable_python(more)
    return kind.model_validate(fields | {"warnings": warnings})


def _checked(kind: type[Options], options: Mapping[str, Any]) -> Options:
    given = {name: plain(value) for name, value in options.items() if value is not None}
    for name in given.keys() - kind.model_fields.keys():
        hint = did_you_mean(name, kind.model_fields, "`{}`".format)
        raise Invalid("unknown_option", f"`{name}` is not an option here. {hint}".strip())
    try:
        return kind(**given | {name: listed(given[name]) for name in _LISTS if name in given})
    except ValidationError as failure:
        error = failure.errors()[0]
        place, reason = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        raise Invalid("invalid_option", f"`{place}`: {reason}" if place else reason) from failure
