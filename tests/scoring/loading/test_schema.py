import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from rewardlab.scoring import InputError, load_reward
from rewardlab.scoring.loading.catalog import built_ins
from rewardlab.scoring.loading.schema import reward_file_schema
from rewardlab.scoring.loading.spec_files import read_spec_file

ROOT = Path(__file__).parents[3]
SCHEMA = Draft202012Validator(json.loads(json.dumps(reward_file_schema())))
FILES = [*(ROOT / "examples").rglob("*.yaml"), ROOT / "tests/stored/reward-file-1/reward.json"]
PLAIN = [name for name, kind in built_ins().items() if not any(f.is_required() for f in kind.model_fields.values())]


def test_it_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA.schema)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_reward_file_fits_as_written_and_with_every_setting_spelled_out(path):
    SCHEMA.validate(read_spec_file(path))
    SCHEMA.validate(load_reward(path).to_spec())


@pytest.mark.parametrize("name", PLAIN)
def test_each_built_ins_spec_fits(name):
    SCHEMA.validate(load_reward(name).to_spec())


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "rubric", "parts": ["math", {"type": "think-format", "weight": 0.2}]},
        {"type": "rubric", "parts": {"answer": ["math", 2]}},
        {"type": "length-budget", "correctness": "none", "tokens": "none"},
        {"type": "length-budget", "correctness": None},
        {"type": "panel", "judges": {"type": "reference-judge", "model": "openai/judge"}, "samples": 3},
        {"type": "rubric-judge", "criteria": "It is right\nveto: It is safe", "model": "openai/judge"},
        {"type": "tag-format", "tags": "answer"},
    ],
)
def test_each_short_form_that_loads_fits(spec):
    load_reward(spec)
    SCHEMA.validate(spec)


@pytest.mark.parametrize(
    "spec",
    [
        {"mode": "boxed"},
        {"type": "math", "mdoe": "boxed"},
        {"type": "math", "mode": "box"},
        {"type": "math", "format": 2},
        {"type": "reference-judge", "model": "openai/judge", "api_key": "secret"},
        {"type": "rubric", "parts": {"code": {"type": "code-tests", "seconds": -1}}},
        {"type": "route", "by": "task", "routes": {"a": {"type": "gate", "condition": "math", "then": 3}}},
    ],
)
def test_a_mistake_is_refused_by_both_the_schema_and_the_loader(spec):
    assert not SCHEMA.is_valid(spec)
    with pytest.raises(InputError):
        load_reward(spec)
