import json

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, or rows as JSONL."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def read(tmp_path):
    return lambda name: [json.loads(line) for line in (tmp_path / name).read_bytes().splitlines()]


@pytest.fixture
def sums():
    """Rows whose groups are dealt out in turn, so that none is adjacent. Every third answer is right."""

    def sums(count, groups=5):
        return [
            {"id": n, "prompt": f"task {n % groups}", "completion": f"\\boxed{{{n % 3}}}", "reference": "0"}
            for n in range(count)
        ]

    return sums
