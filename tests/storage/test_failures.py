"""Whatever step fails, a model is whole or absent and an accepted job is still there."""

import resource
from contextlib import contextmanager
from itertools import count

import pytest
import sqlalchemy as sa

from app.errors import DiskFull, Unavailable
from app.settings import Settings
from app.storage import Store, files
from tests.support.postgres import PASSWORD
from tests.support.stored import BROKEN, LEFT_OVER, expire_leases, predictions, queue, sql


@contextmanager
def failing_from(store, first):
    """Break the driver from its `first` step on, so that cleaning up fails too, as in a crash.

    A commit is two steps, since it can take effect and still be reported as failed.
    """
    dialect = store.database.engine.dialect
    steps = count()
    struck = []

    def step():
        if next(steps) >= first:
            struck.append(True)
            raise dialect.dbapi.OperationalError("The disk at /var/secret is on fire.")

    def breakable(name):
        real = getattr(dialect, name)

        def call(*arguments, **keywords):
            step()
            real(*arguments, **keywords)
            if name == "do_commit":
                step()

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("do_execute", "do_executemany", "do_commit"):
            patch.setattr(dialect, name, breakable(name))
        try:
            yield struck
        except Unavailable as error:
            if "secret" in error.detail:
                pytest.fail("The driver's words reached the user.")


def fail_each_step(store, prepare, act, check):
    for first in count():
        subject = prepare()
        with failing_from(store, first) as struck:
            act(subject)
        assert sql(store, BROKEN) == []
        check(subject)
        sql(store, "UPDATE files SET written_at = '2000-01-01 00:00:00'")
        store.sweep()
        assert sql(store, LEFT_OVER) == []
        if not struck:
            assert first > 10
            return


def test_failing_each_step_of_publishing(store, settings, model, model_bytes, small_chunks):
    def prepare():
        queue(store, settings, name="prices")
        return store.leases.claim()

    def check(lease):
        expire_leases(store)
        if store.leases.recover():
            store.leases.publish(store.leases.claim(), model)
        job = store.jobs.get(lease.job_id)
        assert store.models.load("prices")[::2] == (job.model_id, len(model_bytes))
        assert store.models.describe("prices").version == store.jobs.counts()["succeeded"]

    fail_each_step(store, prepare, lambda lease: store.leases.publish(lease, model), check)


def test_failing_each_step_of_accepting(store, settings, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 2_000)
    keys = map(str, count())

    def check(key):
        job = queue(store, settings, key=key)
        lease = store.leases.claim()
        assert (lease.job_id, store.leases.claim()) == (job.job_id, None)
        assert len(store.leases.upload(lease).data) == 60

    fail_each_step(store, lambda: next(keys), lambda key: queue(store, settings, key=key), check)


def test_failing_each_step_of_importing_aliasing_and_deleting(store, model_bytes, small_chunks):
    def act(model_id):
        store.models.set_alias(model_id, "prod")
        store.models.set_alias(store.models.add(model_bytes, "prices").model_id, "prod")
        store.models.delete(model_id)

    def check(_):
        for stored in store.models.page(limit=2).items:
            assert store.models.export(stored.model_id)[1] == model_bytes

    fail_each_step(store, lambda: store.models.add(model_bytes, "prices").model_id, act, check)


@contextmanager
def full_disk(store):
    """SQLite at its page limit, or PostgreSQL giving its own code for a full disk."""
    engine = store.database.engine
    if engine.name == "postgresql":
        sql(
            store,
            """CREATE FUNCTION full_disk() RETURNS trigger AS $$ BEGIN RAISE disk_full; END $$
               LANGUAGE plpgsql;
               CREATE TRIGGER full_disk BEFORE INSERT ON file_chunks
               FOR EACH ROW WHEN (NEW.chunk_index > 0) EXECUTE FUNCTION full_disk()""",
        )
        yield
        sql(store, "DROP FUNCTION full_disk CASCADE")
        return

    def limit(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")  # It cannot go below the present size.

    sa.event.listen(engine, "checkout", limit)
    yield
    sa.event.remove(engine, "checkout", limit)
    engine.dispose()


def test_a_full_disk_is_named_and_harms_nothing(store, settings, model, model_bytes, small_chunks):
    store.models.add(model_bytes, "prices")
    expected = predictions(store, "prices")
    job = queue(store, settings)
    lease = store.leases.claim()
    with full_disk(store):
        with pytest.raises(DiskFull):
            queue(store, settings, n_rows=3_000)
        with pytest.raises(DiskFull):
            [
                store.models.add(model_bytes, "prices") for _ in range(9)
            ]  # The last pages have some room.
        with pytest.raises(DiskFull) as refusal:
            store.leases.publish(lease, model)
        store.leases.fail(lease, refusal.value)
        store.sweep()
        assert sql(store, BROKEN) == sql(store, LEFT_OVER) == []
        assert predictions(store, "prices") == expected
    assert type(store.jobs.get(job.job_id).error.exception()) is DiskFull
    assert queue(store, settings, n_rows=3_000).status == "queued"


def test_a_limit_on_file_size_counts_as_a_full_disk(tmp_path):
    settings = Settings(data_dir=tmp_path)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Store(settings) as store:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, before[1]))
        try:
            with pytest.raises(DiskFull), files.keeping(store.database, bytes(2**22)):
                pass
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert queue(store, settings).status == "queued"


def test_deleting_gives_the_room_back_to_the_disk(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        with files.keeping(store.database, bytes(2**23)) as (connection, _):
            files.discard(connection, sa.true())
        store.sweep()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2**20


def test_the_store_recovers_by_itself_from_a_restart_of_postgresql(postgres, model_bytes):
    with Store(Settings(database_url=postgres.new_database())) as store:
        model_id = store.models.add(model_bytes, "prices").model_id
        with postgres.outage(), pytest.raises(Unavailable) as refusal:
            store.ping()
        assert PASSWORD not in refusal.value.detail
        assert "127.0.0.1" not in refusal.value.detail
        assert store.models.export("prices") == (model_id, model_bytes)
        with postgres.outage():
            pass
        store.ping()  # A connection that died in the pool is replaced unseen.
