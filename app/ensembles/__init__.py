"""The mathematics of ensembles. It knows arrays, and nothing of HTTP, SQL or files.

The names exported here are public. The modules beneath are private, as is the rest of `app`.
"""

from app.ensembles.notebook import Model, fit
from app.ensembles.report import Importance, Report
from app.errors import MotleyError

__all__ = ["Importance", "Model", "MotleyError", "Report", "fit"]
