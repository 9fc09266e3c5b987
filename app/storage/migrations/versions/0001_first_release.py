"""The tables of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "files",
        sa.Column("file_id", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("job_id", sa.Text),
        sa.Column("written_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("file_id", name="files_pkey"),
    )
    op.create_index("files_job_id_idx", "files", ["job_id"])
    op.create_index("files_state_idx", "files", ["state"])
    op.create_table(
        "names",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("name", name="names_pkey"),
    )
    op.create_table(
        "file_chunks",
        sa.Column("file_id", sa.Text, nullable=False),
        sa.Column("chunk_index", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["file_id"], ["files.file_id"], name="file_chunks_file_id_fkey"),
        sa.PrimaryKeyConstraint("file_id", "chunk_index", name="file_chunks_pkey"),
    )
    op.create_table(
        "jobs",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lease_number", sa.Integer, nullable=False),
        sa.Column("lease_expires_at", MOMENT),
        sa.Column("worker", sa.Text),
        sa.Column("progress_completed", sa.Integer, nullable=False),
        sa.Column("progress_total", sa.Integer, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("error", sa.JSON),
        sa.Column("upload_file_id", sa.Text),
        sa.Column("stored_ids", sa.JSON, nullable=False),
        sa.Column("idempotency_key_digest", sa.Text),
        sa.Column("request_digest", sa.Text),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("started_at", MOMENT),
        sa.Column("finished_at", MOMENT),
        sa.ForeignKeyConstraint(
            ["upload_file_id"], ["files.file_id"], name="jobs_upload_file_id_fkey"
        ),
        sa.PrimaryKeyConstraint("serial", name="jobs_pkey"),
        sa.UniqueConstraint("idempotency_key_digest", name="jobs_idempotency_key_digest_key"),
        sa.UniqueConstraint("job_id", name="jobs_job_id_key"),
        sa.UniqueConstraint("model_id", name="jobs_model_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_name_idx", "jobs", ["name"])
    op.create_index("jobs_status_serial_idx", "jobs", ["status", "serial"])
    op.create_index("jobs_upload_file_id_idx", "jobs", ["upload_file_id"])
    op.create_table(
        "models",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("loss", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("n_rows", sa.BigInteger, nullable=False),
        sa.Column("n_rows_fitted", sa.BigInteger, nullable=False),
        sa.Column("n_members", sa.Integer, nullable=False),
        sa.Column("file_id", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("format_version", sa.Integer, nullable=False),
        sa.Column("classes", sa.JSON),
        sa.Column("features", sa.JSON, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("libraries", sa.JSON, nullable=False),
        sa.Column("importance", sa.JSON),
        sa.Column("pairs", sa.JSON),
        sa.ForeignKeyConstraint(["file_id"], ["files.file_id"], name="models_file_id_fkey"),
        sa.ForeignKeyConstraint(["name"], ["names.name"], name="models_name_fkey"),
        sa.PrimaryKeyConstraint("serial", name="models_pkey"),
        sa.UniqueConstraint("file_id", name="models_file_id_key"),
        sa.UniqueConstraint("model_id", name="models_model_id_key"),
        sa.UniqueConstraint("name", "version", name="models_name_version_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.model_id"], name="aliases_model_id_fkey"),
        sa.ForeignKeyConstraint(["name"], ["names.name"], name="aliases_name_fkey"),
        sa.PrimaryKeyConstraint("name", "alias", name="aliases_pkey"),
    )
    op.create_index("aliases_model_id_idx", "aliases", ["model_id"])
    op.create_table(
        "members",
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("member_index", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("learner", sa.Text, nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("risk", sa.Double),
        sa.Column("params", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.model_id"], name="members_model_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "member_index", name="members_pkey"),
    )
    op.create_table(
        "reports",
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("loss", sa.Text, nullable=False),
        sa.Column("estimate", sa.Text, nullable=False),
        sa.Column("ensemble_risk", sa.Double),
        sa.Column("average_member_risk", sa.Double),
        sa.Column("diversity", sa.Double),
        sa.Column("pooling_effect", sa.Double),
        sa.Column("standard_error", sa.Double),
        sa.Column("baseline_risk", sa.Double),
        sa.Column("report", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.model_id"], name="reports_model_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "loss", name="reports_pkey"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Trying to compress packed arrays costs much time and saves little.
        op.execute("ALTER TABLE file_chunks ALTER COLUMN data SET STORAGE EXTERNAL")
