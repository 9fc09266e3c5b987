import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.errors import Invalid, Unavailable
from app.settings import Settings
from app.storage import Store, migrations, schema
from tests.support.server import environment
from tests.support.stored import sql

OPEN_ON_CUE = """
import alembic.command, psycopg
from app.settings import Settings
from app.storage import Store
print(flush=True)
input()
Store(Settings()).ping()
"""


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    assert ScriptDirectory(migrations.FOLDER).get_current_head() == migrations.HEAD
    with store.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "motley_version"})
        assert compare_metadata(context, schema.metadata) == []


def test_replicas_that_start_together_migrate_safely(database_url):
    replicas = [
        subprocess.Popen(
            [sys.executable, "-c", OPEN_ON_CUE],
            env=environment(database_url=database_url),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for _ in range(3)
    ]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
    for replica in replicas:
        replica.communicate()
    assert [replica.returncode for replica in replicas] == [0, 0, 0]


def test_a_database_from_a_newer_release_is_left_alone(store, settings):
    sql(store, "UPDATE motley_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer release"):
        Store(settings)


@pytest.mark.parametrize(
    "url", ["secret", "mysql://u:secret@h/d", "sqlite://", "postgres://u:secret@h:x"]
)
def test_an_unusable_url_is_refused_without_being_repeated(url):
    with pytest.raises(Invalid, match="MOTLEY_DATABASE_URL") as refusal:
        Store(Settings(database_url=url))
    assert "secret" not in refusal.value.detail


def test_a_data_folder_that_cannot_be_used_is_a_clear_error(tmp_path):
    (tmp_path / "motley.db").write_text("This is not a database. " * 100)
    for folder in (tmp_path, tmp_path / "motley.db"):
        with pytest.raises(Unavailable):
            Store(Settings(data_dir=folder))
