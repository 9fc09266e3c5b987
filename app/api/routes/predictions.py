"""Predicting."""

from fastapi import APIRouter, Request, Response

from app.api.answers import Predictions
from app.api.documentation import described
from app.api.negotiation import prefers
from app.api.options import read_options
from app.api.predicting import AnswerOptions, predict
from app.api.rendering import as_csv, as_json
from app.api.service import service_of
from app.api.uploads import CSV, receive_table

router = APIRouter(tags=["Predicting"])


class PredictOptions(AnswerOptions):
    model_id: str
    """An id, a `name` or a `name@alias`."""


@router.post("/predict", **described(Predictions, PredictOptions, table=True, also=CSV))
async def predict_rows(request: Request) -> Response:
    """Columns match by name. `Accept: text/csv` gives a flat table."""
    service, sent = service_of(request), await receive_table(request)
    options = read_options(PredictOptions, sent.options)
    loaded = await service.models.get(options.model_id)
    return await predict(
        service, loaded, sent, options, as_csv if prefers(request, CSV) else as_json
    )
