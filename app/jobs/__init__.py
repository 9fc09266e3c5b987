"""Training as durable jobs: accepted into a queue, and run in a process that can be killed."""

from app.jobs.options import TrainOptions
from app.jobs.runner import Runner
from app.jobs.submitting import submit, table_limits

__all__ = ["Runner", "TrainOptions", "submit", "table_limits"]
