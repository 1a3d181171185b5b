"""The project's own small cases (model-labelled), many of them modelled on faults reported against other verifiers."""

import json
from pathlib import Path

import pytest

from rewardlab.parsers import verify

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_case(case):
    comparison = verify(case["reference"], case["completion"], question=case["prompt"])
    assert bool(comparison) == case["label"], comparison
