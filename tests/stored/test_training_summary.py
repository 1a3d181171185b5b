"""Programs read a comparison's summary.json, so a later release may add to it but must keep what it held."""

import json
from pathlib import Path

import pytest

from rewardlab.grpo import Ranking
from rewardlab.grpo.records import read_run

FIRST = Path(__file__).with_name("format-1")


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in inner for place, leaf in leaves(item, (*path, key)).items()}


def test_the_stored_run_still_gives_the_stored_summary():
    run = read_run(FIRST)
    other = run.model_copy(update={"after": run.before, "settings": run.settings.model_copy(update={"seed": 2})})
    stored = leaves(json.loads((FIRST / "summary.json").read_text("utf-8")))
    written = leaves(json.loads(json.dumps(Ranking(runs={"math": [run, other]}).summary())))
    assert {place: written[place] for place in stored} == pytest.approx(stored)
