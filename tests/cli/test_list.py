import json
import subprocess
import sys

import pytest

from rewardlab.cli.main import main
from rewardlab.scoring import load_reward


def output_of(capsys, *arguments, status=0):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    assert caught.value.code == status
    return capsys.readouterr().out


def test_each_reward_shows_with_its_settings(capsys):
    listed = output_of(capsys, "list")
    assert all(text in listed for text in ("\nlength-budget\n", "tokens: int | None = None", "\nreference-judge\n"))
    assert "length-budget\n" not in output_of(capsys, "list", "math")
    output_of(capsys, "list", "nothing", status=2)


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
