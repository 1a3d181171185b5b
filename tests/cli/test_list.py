import json
import subprocess
import sys

import pytest

from rewardlab.cli.main import main
from rewardlab.rewards import LengthBudget
from rewardlab.scoring import load_reward
from rewardlab.scoring.loading.catalog import built_ins


def output_of(capsys, *arguments, status=0):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    assert caught.value.code == status
    return capsys.readouterr().out


def test_every_name_fits_on_one_screen(capsys):
    listed = output_of(capsys, "list")
    assert set(built_ins()) <= set(listed.split())
    assert "Other" not in listed
    assert len(listed.splitlines()) <= 24
    assert max(map(len, listed.splitlines())) <= 80


def test_one_reward_shows_with_its_settings_and_what_they_mean(capsys):
    shown = " ".join(output_of(capsys, "list", "length-budget").split())
    assert f"tokens: int | None = None {LengthBudget.model_fields['tokens'].description}" in shown
    assert ">>> LengthBudget(" in shown
    assert "reference-judge" not in shown
    output_of(capsys, "list", "nothing", status=2)


def test_the_schema_is_printed(capsys):
    assert "length-budget" in json.loads(output_of(capsys, "list", "--schema"))["$defs"]


def test_every_listed_reward_that_needs_no_setting_loads_by_its_name(capsys):
    rewards = json.loads(output_of(capsys, "list", "--json"))["rewards"]
    plain = [one["name"] for one in rewards if not any(setting["required"] for setting in one["settings"].values())]
    assert len(plain) > 10
    assert [load_reward(name).name for name in plain] == plain


def test_help_lists_the_commands_without_importing_them():
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from rewardlab.cli.main import main; main()"
    )
    shown = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True).stdout
    assert "Score saved rollouts" in shown
    assert "pydantic" not in shown


def test_a_misspelt_name_gets_the_nearest_one(capsys):
    with pytest.raises(SystemExit):
        main(["list", "maths"])
    assert "Did you mean math?" in capsys.readouterr().err
