"""Accepting a job. Whatever can be known to be wrong is refused here, before anything is stored."""

from app.ensembles import planning
from app.ensembles.data import Dataset
from app.ensembles.recipe import BlendMember, Recipe, Stored
from app.errors import TooLarge
from app.jobs.limits import too_much_memory
from app.jobs.options import TrainOptions
from app.settings import Settings
from app.storage import Job, Store, Upload, layout_of
from app.tables import Limits, Schema, Table, learn, learn_for_stored


def table_limits(settings: Settings) -> Limits:
    return Limits(
        max_bytes=settings.max_table_bytes,
        max_columns=settings.max_columns,
        max_classes=settings.max_classes,
    )


def submit(
    store: Store,
    settings: Settings,
    table: Table,
    options: TrainOptions,
    idempotency_key: str | None = None,
) -> Job:
    """Check the request and queue its job. Once this returns, the job survives any crash."""
    recipe = options.recipe()
    _check_members(recipe, settings)
    loaded = {
        member.model_id: store.models.load(member.model_id)
        for member in recipe.members or ()
        if member.model_id is not None
    }
    models = [
        loaded[member.model_id][1] for member in recipe.members or () if member.model_id in loaded
    ]

    limits = table_limits(settings)
    columns: list[list[int]] = []
    if models:
        schemas = [model.schema for model in models]
        encoded, columns = learn_for_stored(table, options, schemas, options)
    else:
        encoded = learn(table, options, options, limits)
    schema = encoded.schema
    assert encoded.y is not None
    data = Dataset(
        encoded.X, encoded.y, layout_of(schema), encoded.weights, encoded.groups, encoded.times
    )

    if recipe.members is not None:
        ids = {reference: model_id for reference, (model_id, *_) in loaded.items()}
        members = [_pinned(member, schema, ids) for member in recipe.members]
        recipe = recipe.model_copy(update={"members": members})
    stored = [
        Stored(model.trained.ensemble, tuple(own))
        for model, own in zip(models, columns, strict=True)
    ]
    recipe = planning.resolve(recipe, data, stored)
    n_members = _check_members(recipe, settings)
    needed = planning.footprint(recipe, data)
    if needed > settings.max_job_bytes:
        raise too_much_memory(settings, needed)

    filled_in = (
        options.model_dump(mode="json")
        | recipe.model_dump(mode="json")
        | {"target": schema.target, "task": schema.task}
    )
    upload = Upload(schema, data, filled_in, encoded.warnings, columns)
    return store.jobs.add(upload, n_members, idempotency_key)


def _pinned(member: BlendMember, schema: Schema, ids: dict[str, str]) -> BlendMember:
    """The member with its columns in the table's spelling, and its model by id: a name may move."""
    features = member.features and [
        schema.features[schema.match_feature(name)].name for name in member.features
    ]
    model_id = member.model_id and ids[member.model_id]
    return member.model_copy(update={"features": features, "model_id": model_id})


def _check_members(recipe: Recipe, settings: Settings) -> int:
    n_members = max(recipe.n_members or 0, len(recipe.members or ()))
    if n_members > settings.max_members:
        raise TooLarge(
            "too_many_members",
            f"The request asks for {n_members:,} members, and the limit is "
            f"{settings.max_members:,} (MOTLEY_MAX_MEMBERS). Ask for fewer.",
        )
    return n_members
