"""What is learned about the columns at training. It is stored with the model, and from then on
it decides how every table is read."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..errors import Invalid
from .cells import as_written, canonical, listed, loose, shown, unpadded
from .cuts import Cuts
from .language.vocabulary import Vocabulary
from .names import Names
from .options import ColumnType, DateFormat, Task

Label = bool | int | float | str


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    def changed(self, **fields: object) -> Self:
        """Unlike `model_copy`, this carries nothing over that was worked out from the old."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(own | fields)


class Categories:
    """Codes for texts. An exact text wins. Another spelling counts where only one text fits it."""

    def __init__(self, texts: list[str], as_written: bool) -> None:
        self.exact = {text: code for code, text in enumerate(texts)}
        self._as_written = as_written

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        return self._by(loose)

    @cached_property
    def _unpadded(self) -> dict[str, int | None]:
        return self._by(unpadded)

    def _by(self, key: Callable[[str], str]) -> dict[str, int | None]:
        codes: dict[str, int | None] = {}
        for text, code in self.exact.items():
            codes[key(text)] = None if key(text) in codes else code
        return codes

    def code(self, text: str) -> int | None:
        text = text if self._as_written else canonical(text)
        if text in self.exact:
            return self.exact[text]
        if self._as_written and loose(text) not in self._loose:
            return self._unpadded.get(unpadded(text))
        return self._loose.get(loose(text))


class Encoding(_Stored):
    """One column of the matrix."""

    part: Literal["value", "category", "weekday", "month", "hour", "length", "topic", "term"]
    offset: float = 0.0
    """Subtracted before the cast to float32, which would round today's times to 128 seconds."""
    categories: list[str] = Field(default_factory=list)
    as_written: bool = False
    """Whether `1.10` is another category than `1.1`, and 2134 may stand for `02134`."""
    zone: float | None = None
    """The seconds ahead of UTC of a time that names no zone. If it is set, the weekday, month and
    hour are those of each time's own clock. If not, they are UTC's."""
    vocabulary: str | None = None
    """For a topic or a term: which of its feature's."""
    index: int = 0
    """Which topic, or which slot for a term."""
    other: bool = False
    """Whether the last category stands for all that training did not see."""
    cuts: list[float] = Field(default_factory=list)
    """Ascending thresholds that rounding must not carry a number across."""
    rest: int = Field(0, ge=0, le=2)
    """How many float32 have been taken from the number, so that this holds what they left."""
    missing_range: tuple[float, float] | None = None
    """Numbers from the first to the second count as missing."""
    within: tuple[float, float] | None = None
    """For predictions made elsewhere: their range. None may be missing."""

    @model_validator(mode="after")
    def _check_cuts(self) -> Self:
        if self.cuts and not all(a < b for a, b in pairwise((-3.1e38, *self.cuts, 3.1e38))):
            raise ValueError("the cuts do not ascend")
        if self.other and not self.categories:
            raise ValueError("no category stands for the others")
        return self

    @cached_property
    def kept_cuts(self) -> Cuts | None:
        return Cuts(self.cuts) if self.cuts else None

    @cached_property
    def codes(self) -> Categories:
        return Categories(self.categories, self.as_written)


class Spelling(_Stored):
    """How a column was written at training, which settles what a small batch cannot."""

    decimal: Literal[".", ","] | None = None
    unit: str | None = None
    date_format: DateFormat | None = None
    largest: float | None = None
    """The greatest size among numbers whose unit sets their scale, to check those without it."""
    fractions: bool = False
    """Whether the numbers were a workbook's percentages, so that `80%` is 0.8."""
    flags: bool = False
    """Whether true and false are the numbers 1 and 0, as they are to other libraries."""
    duration: Literal["h:mm", "m:ss"] | None = None
    """If the numbers were lengths of time, in seconds: what `1:30` means."""
    as_written: bool = False
    """For classes: as in `Encoding`."""


class Feature(_Stored):
    """One of the user's columns."""

    name: str
    type: ColumnType
    spelling: Spelling = Spelling()
    examples: list[str] = Field(default_factory=list)
    """Its median, or its commonest categories, written so that they can be sent back."""
    encodings: list[Encoding] = Field(min_length=1)
    """A date has several. So has a column that the stored models in a blend encode differently."""
    optional: bool = False
    """Whether a table may lack it. Its values are then missing."""
    vocabularies: dict[str, Vocabulary] = Field(default_factory=dict)
    """Text has one, or one for each of the stored models in a blend."""

    @cached_property
    def text_parts(self) -> list[tuple[int, Encoding]]:
        """Each encoding with its place, but only the first of a vocabulary's."""
        before = [None, *(one.vocabulary for one in self.encodings)]
        pairs = enumerate(self.encodings)
        return [(i, one) for i, one in pairs if not one.vocabulary or one.vocabulary != before[i]]

    @model_validator(mode="after")
    def _check_vocabularies(self) -> Self:
        found = [(one.vocabulary, one.part, one.index) for one in self.encodings]
        wanted = list[tuple[str | None, str, int]]()
        for place, first in self.text_parts:
            if (own := self.vocabularies.get(first.vocabulary or "")) and first.vocabulary:
                wanted += [(first.vocabulary, "topic", index) for index in range(own.n_topics)]
                wanted += [(first.vocabulary, "term", index) for index in range(own.n_slots)]
            elif not first.vocabulary and first.part not in ("topic", "term"):
                wanted.append(found[place])
        if found != wanted:
            raise ValueError("the encodings of a text do not fit its vocabulary")
        return self

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        for encoding in self.encodings:
            categorical = encoding.part == "category"
            textual = encoding.part in ("length", "topic", "term")
            own_type = "categorical" if categorical else "text" if textual else None
            fitting = self.type == own_type or (self.type, categorical) == ("text", True)
            ordered = own_type is None and self.type in ("numeric", "datetime")
            if not (fitting or ordered) or categorical != bool(encoding.categories):
                raise ValueError("an encoding does not fit its feature's type")
            if len(set(encoding.categories)) < len(encoding.categories):
                raise ValueError("a category is listed twice")
        return self


class Schema(_Stored):
    task: Task
    target: str
    classes: list[Label] | None
    target_spelling: Spelling = Spelling()
    features: list[Feature] = Field(min_length=1)
    inputs: list[str]
    """Every column of the upload but the target, in order, whether or not it became a feature."""
    missing_values: list[str] | None = None
    weight_column: str | None = None
    group_column: str | None = None
    exposure_column: str | None = None
    period: tuple[float, float] | tuple[str, str] | None = None
    """The first and last of `time_column` at training: numbers, or dates in ISO 8601."""

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if (self.task == "classification") != bool(self.classes):
            raise ValueError("the classes do not fit the task")
        if any(type(label) is int and abs(label) >= 2**63 for label in self.classes or ()):
            raise ValueError("a class is too long a number")
        return self

    @cached_property
    def columns(self) -> list[tuple[Feature, Encoding]]:
        """The matrix's columns."""
        return [(feature, one) for feature in self.features for one in feature.encodings]

    @property
    def n_categories(self) -> list[int]:
        return [len(encoding.categories) for _, encoding in self.columns]

    @property
    def n_terms(self) -> list[int]:
        """For each column that is a slot for terms, the size of its vocabulary; else 0."""
        return [
            feature.vocabularies[str(one.vocabulary)].n_terms if one.part == "term" else 0
            for feature, one in self.columns
        ]

    @property
    def feature_of(self) -> list[int]:
        return [index for index, feature in enumerate(self.features) for _ in feature.encodings]

    @cached_property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def columns_named(self) -> list[str]:
        """`[column]`: the name of its feature."""
        return [feature.name for feature, _ in self.columns]

    def wanted(self, optional: bool = True) -> list[str]:
        """The columns that a prediction reads, in the order of a list without names."""
        names = [one.name for one in self.features if optional or not one.optional]
        return [*names, self.exposure_column] if self.exposure_column else names

    @cached_property
    def passed_over(self) -> frozenset[str]:
        """The target, and the columns that training left out."""
        return frozenset([self.target, *self.inputs]).difference(self.feature_names)

    @cached_property
    def class_codes(self) -> Categories:
        labels = [as_written(label) for label in self.classes or ()]
        return Categories(labels, self.target_spelling.as_written)

    @cached_property
    def has_points(self) -> bool:
        """Whether no feature was written with decimal commas."""
        return all(feature.spelling.decimal != "," for feature in self.features)

    def match_feature(self, name: str, option: str = "features") -> int:
        if name in self.passed_over:
            raise Invalid(
                "unknown_column",
                f"`{option}` names {shown(name)}, which is not a feature: it is the target, has a "
                "role, is ignored, or was left out as an id or a constant. `types` keeps an id.",
            )
        names = Names(self.feature_names)
        if not names.matches(name):
            raise Invalid(
                "unknown_column",
                f"`{option}` names {shown(name)}, but there is no such feature.{names.hint(name)} "
                f"The features are {listed(names.names, 20)}.",
            )
        return names.find(name, option)

    @cached_property
    def plain_encodings(self) -> list[tuple[float, dict[str, int] | None, Cuts | None]]:
        """For each feature: its offset and None if it takes any number, or the texts it knows."""
        return [
            (one.offset, None, one.kept_cuts)
            if feature.type == "numeric"
            and (feature.spelling.largest, one.missing_range) == (None, None)
            else (0.0, one.codes.exact, None)
            for feature in self.features
            for one in feature.encodings[:1]
        ]

    @cached_property
    def never_plain(self) -> list[int]:
        """The features that fill several columns, or whose every value is checked."""
        return [
            index
            for index, one in enumerate(self.features)
            if len(one.encodings) > 1 or one.type == "text" or one.encodings[0].within
        ]
