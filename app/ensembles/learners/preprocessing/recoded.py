"""A sample as a learner sees it, and how its columns came about."""

from dataclasses import dataclass, replace

from ...arrays import Floats
from ...data import Dataset
from ...predictors.base import Predictor
from ...predictors.transformations.base import Transformation, Transformed


@dataclass(frozen=True)
class Recoded:
    data: Dataset
    sample: Floats
    changes: tuple[Transformation, ...] = ()

    def then(
        self, change: Transformation, data: Dataset, sample: Floats | None = None
    ) -> "Recoded":
        """After one more change, which gave `data`. Give the `sample` if rows were left out."""
        return Recoded(data, self.sample if sample is None else sample, (*self.changes, change))

    def changed_by(self, change: Transformation) -> "Recoded":
        """After a change that fitted rows go through as new ones do."""
        X, layout = change.apply(self.data.X), change.layout_after(self.data.layout)
        return self.then(change, replace(self.data, X=X, layout=layout))

    def wrap(self, predictor: Predictor) -> Predictor:
        """The member for the original columns, given one for these."""
        for change in reversed(self.changes):
            predictor = Transformed(change, predictor)
        return predictor
