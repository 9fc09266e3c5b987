"""The docs' examples run, and the docs name all that a user can meet."""

import ast
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import typer
from prometheus_client.parser import text_string_to_metric_families

from app import errors
from app.cli.commands import cli
from app.ensembles.learners import LEARNERS
from app.ensembles.recipe import BlendMember
from app.ensembles.report import MemberFigures, Report, Variance
from app.settings import Settings
from tests.support.calls import PENGUINS, ok, predict, train
from tests.support.server import environment, running_server

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
# Whatever is called with a code as its first argument.
CODED = {*vars(errors), "WrongMethod", "Finding", "cell_error", "leave_out"}


def undocumented(names):
    assert len(names) > 3
    return sorted(name for name in names if not re.search(rf"[`/ ]{re.escape(name)}[`= ]", MANUAL))


def test_the_examples_run(tmp_path):
    (tmp_path / "penguins.csv").write_bytes(PENGUINS)
    (tmp_path / "app").symlink_to(ROOT / "app")
    examples = re.findall(r"^```(sh|python|sql)\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)
    assert {language for language, _ in examples} == {"sh", "python", "sql"}
    with running_server(data_dir=tmp_path) as server:
        env = environment(url=server.url)
        for language, code in examples:
            if language == "sql":
                with closing(sqlite3.connect(tmp_path / "motley.db")) as database:
                    assert database.execute(code).fetchall()
                continue
            code = code.replace("localhost:8000", server.url)
            code = code.replace("curl ", "curl -sS --fail-with-body --noproxy '*' ")
            command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stdout + done.stderr
        for job in ok(server.client.get("/jobs"))["items"]:
            assert ok(server.client.get(f"/jobs/{job['job_id']}?wait=90"))["status"] == "succeeded"


def test_every_setting_is_documented():
    assert undocumented([f"MOTLEY_{name.upper()}" for name in Settings.model_fields]) == []


def test_every_command_and_flag_is_documented():
    commands = typer.main.get_command(cli).commands
    flags = {one.opts[-1] for command in commands.values() for one in command.params}
    assert undocumented([*commands, *(flag for flag in flags if flag.startswith("-"))]) == []


def test_every_route_option_and_choice_is_documented(client):
    paths = ok(client.get("/openapi.json"))["paths"]
    names = {path for path in paths if "/versions/{version}/" not in path}
    for operation in (one for methods in paths.values() for one in methods.values()):
        for option in operation.get("parameters", ()):
            schema = option.get("schema", {})
            names |= {option["name"], *schema.get("items", schema).get("enum", ())}
    for model in (BlendMember, Report, MemberFigures, Variance, *LEARNERS.values()):
        names |= model.model_fields.keys()
    assert undocumented(names - {".", ",", "alias", "version"}) == []


def test_every_code_is_documented():
    codes = set()
    for source in (ROOT / "app").rglob("*.py"):
        for call in ast.walk(ast.parse(source.read_text())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", None) in CODED:
                first = [*call.args, *(keyword.value for keyword in call.keywords)][:1]
                codes |= {one.value for one in first if isinstance(one, ast.Constant)}
    assert undocumented(codes - {None}) == []


def test_every_metric_is_documented(client):
    predict(client, train(client, n_members=2))
    families = text_string_to_metric_families(client.get("/metrics").text)
    names = [one.name + "_total" * (one.type == "counter") for one in families]
    ours = [name for name in names if name.startswith("motley") and not name.endswith("_created")]
    assert undocumented(ours) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
