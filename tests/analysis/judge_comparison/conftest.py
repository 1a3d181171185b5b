import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Save rows as JSONL in a folder that is also the working one, and holds the cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def save(rows, name="in.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return save


@pytest.fixture
def run(write, call, capfd):
    """Run a command. With --json, `report` is what it printed."""

    def run(*arguments, status=0):
        capfd.readouterr()
        code, out, err = call(*arguments)
        assert code == status, err
        return SimpleNamespace(out=out, err=err, report=json.loads(out) if out and "--json" in arguments else None)

    return run
