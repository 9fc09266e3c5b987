"""Bytes, to a table, to the model's schema, to a float32 matrix."""

from app.tables.encoding import Encoded, encode
from app.tables.files import FileFormat, inflate, read_file
from app.tables.learning import learn, learn_for_stored
from app.tables.options import Limits, ReadOptions, Roles
from app.tables.preview import Preview, preview
from app.tables.records import read_json
from app.tables.schema import Feature, Schema
from app.tables.table import Table

__all__ = [
    "Encoded",
    "Feature",
    "FileFormat",
    "Limits",
    "Preview",
    "ReadOptions",
    "Roles",
    "Schema",
    "Table",
    "encode",
    "inflate",
    "learn",
    "learn_for_stored",
    "preview",
    "read_file",
    "read_json",
]
