import csv
import json
import subprocess
import sys

import pytest

from tests.support.calls import PENGUINS, as_csv, ok
from tests.support.server import free_port, motley


@pytest.fixture
def penguins(tmp_path):
    (path := tmp_path / "penguins.csv").write_bytes(PENGUINS)
    return path


def test_training_and_predicting_work_alike_with_and_without_a_server(server, penguins, tmp_path):
    outputs = []
    for where in {"data_dir": tmp_path / "data"}, {"url": server.url}:
        trained = motley("train", penguins, "--target", "species", "--name", "p", **where)
        assert trained.returncode == 0, trained.stderr
        assert "diversity" in trained.stderr
        assert trained.stdout.strip() in motley("models", **where).stdout
        outputs.append(motley("predict", "p", penguins, **where).stdout)
    assert outputs[0] == outputs[1]
    table = list(csv.DictReader(outputs[0].splitlines()))
    assert (len(table), table[0]["prediction"]) == (344, "Adelie")
    report = motley("diversity", "p", "--json", "--loss", "log", "--url", server.url).stdout
    assert json.loads(report) == ok(server.client.get("/models/p/diversity?loss=log"))


def test_users_text_stays_text_in_the_terminal(server):
    target, members = "[bold]\x1b[31my", '[{"learner": "tree", "name": "[red]x[/]"}]'
    table = as_csv([{"x": row, target: row % 7 + row / 9} for row in range(30)]).decode()
    options = "--target", target, "--method", "blend", "-o", f"members={members}", "--json"
    job = json.loads(motley("train", "-", *options, stdin=table, url=server.url).stdout)
    assert "[red]x[/]" in motley("diversity", job["model_id"], url=server.url).stdout
    listed = motley("models", url=server.url).stdout
    assert "[bold]" in listed
    assert "\x1b" not in listed


def test_exit_codes_tell_failures_apart(server, penguins):
    for code, word, arguments, settings in (
        (1, "species", ("train", penguins, "--target", "specis"), {"url": server.url}),
        (2, "--target", ("train", penguins), {}),
        (2, "MOTLEY_THREADS", ("models",), {"threads": "many"}),
        (3, "nobody", ("diversity", "nobody"), {"url": server.url}),
        (5, "Cannot reach", ("models",), {"url": f"127.0.0.1:{free_port()}"}),
    ):
        done = motley(*arguments, **settings)
        assert (done.returncode, done.stdout) == (code, "")
        assert word in done.stderr
        assert "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "app", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert not [name for name in ("numpy", "fastapi", "sqlalchemy") if name in done.stderr]
