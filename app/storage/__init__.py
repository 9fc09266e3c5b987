"""Jobs, uploads and models in a SQL database, and the model file."""

from app.storage.container import FORMAT_VERSION
from app.storage.jobs import POLL_SECONDS
from app.storage.leases import Lease, LeaseLost
from app.storage.model_file import Model, layout_of
from app.storage.names import NAME_PATTERN, check_name, is_model_id
from app.storage.paging import Page
from app.storage.records import Failure, Job, ModelDescription, ModelSummary, Progress, Status
from app.storage.store import Store
from app.storage.upload import Upload

__all__ = [
    "FORMAT_VERSION",
    "NAME_PATTERN",
    "POLL_SECONDS",
    "Failure",
    "Job",
    "Lease",
    "LeaseLost",
    "Model",
    "ModelDescription",
    "ModelSummary",
    "Page",
    "Progress",
    "Status",
    "Store",
    "Upload",
    "check_name",
    "is_model_id",
    "layout_of",
]
