"""The docs' snippets run as written, from a folder that has `examples/`, and their links lead somewhere."""

import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from rewardlab.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their snippets need a trainer or a server, and are run by the tests that start one.
RUN_ELSEWHERE = ("trainers.md", "server.md")


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def example_commands(page):
    lines = [line for block in blocks(page, "sh", "bash") for line in block.replace("\\\n", " ").splitlines()]
    lines += re.findall(r"`(rewardlab [^`]+)`", page.read_text("utf-8"))
    return [line for line in lines if re.match(r"rewardlab \w+ examples/", line)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def run(arguments, folder):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page.name not in RUN_ELSEWHERE], ids=lambda p: p.name
)
def test_python_snippets(page, folder):
    (folder / "snippets.py").write_text("\n\n".join(blocks(page, "python")), encoding="utf-8")
    run(["snippets.py"], folder)


@pytest.mark.parametrize("page", [page for page in PAGES if example_commands(page)], ids=lambda p: p.name)
def test_commands_on_the_examples(page, folder):
    for command in example_commands(page):
        run(["-m", "rewardlab.cli.main", *shlex.split(command, comments=True)[1:]], folder)


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_that_need_a_model_or_the_users_files_have_real_flags(name):
    app = typer.Typer(add_completion=False)
    app.command()(importlib.import_module(f"rewardlab.cli.{name}").command)
    flags = {"--help", *(flag for option in typer.main.get_command(app).params for flag in option.opts)}
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    shown = re.findall(rf"rewardlab {name}\b([^`\n]*)", text)
    assert shown
    assert {flag for line in shown for flag in re.findall(r" (--?[a-z][a-z-]*)", line)} <= flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([\w./#-]+)\)", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
