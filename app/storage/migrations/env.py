"""Alembic runs this, inside the transaction that `migrate` has opened."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    transactional_ddl=True,
    version_table="motley_version",
)
context.run_migrations()
