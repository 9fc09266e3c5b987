"""200 times `kill -9`, half on each database. It fails if a job is lost, doubled or half seen."""

import tempfile

from benchmarks.printing import header, row
from tests.support.crashes import survive_kills
from tests.support.postgres import running_postgres

COLUMNS = [
    "kills",
    "server",
    "worker",
    "job child",
    "during_a_job",
    "publishing",
    "succeeded",
    "failed",
]


def main():
    header("Database", *(name.replace("_", " ").capitalize() for name in COLUMNS))
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        urls = {"SQLite": f"sqlite:///{folder}/motley.db", "PostgreSQL": postgres.new_database()}
        for seed, (name, url) in enumerate(urls.items()):
            counts = survive_kills(url, 100, seed)
            row(name, *(counts[column] for column in COLUMNS))


if __name__ == "__main__":
    main()
