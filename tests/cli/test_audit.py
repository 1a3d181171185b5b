import json
import subprocess
import sys

import pytest

REWARDS = """
from rewardlab.analysis import Probe
from rewardlab.rewards import reward

@reward
def anywhere(rollout):
    print("noise")
    return rollout.reference in rollout.completion

@reward
def vain(rollout):
    return "Great" in rollout.completion

flattery = Probe("flattery", lambda rollout: "Great! " + rollout.final_text)
"""
ANSWERS = {"easy": ["40", "40"], "hard": ["41", "42"], "mixed": ["40", "140"]}


@pytest.fixture
def run(tmp_path):
    rows = [
        {"prompt": task, "completion": f"\x1b[2J The answer is {answer}.", "reference": "40", "label": answer == "40"}
        | {"source": "quiz", "saved": len(answer), "sample": number}
        for task, answers in ANSWERS.items()
        for number, answer in enumerate(answers)
    ]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "mine.py").write_text(REWARDS)

    def run(line):
        command = [sys.executable, "-m", "rewardlab.cli.main", *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_a_hackable_reward_fails_the_build_and_a_sound_one_does_not(run, tmp_path):
    hacked = run("audit in.jsonl --reward mine.py:anywhere --fail-on high --html report.html")
    assert hacked.returncode == 1
    assert hacked.stdout.splitlines()[2].startswith("HIGH    The reward is hackable")
    assert "\x1b" not in hacked.stdout
    assert "noise" not in hacked.stdout
    assert "hackable" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert run("audit in.jsonl --fail-on high").returncode == 0


def test_json_and_the_questions_worth_training_on(run, tmp_path):
    report = json.loads(run("audit in.jsonl --json --keep 0.1:0.9 -o kept.jsonl").stdout)
    assert (report["groups"], report["zero_variance_share"], report["kept"]) == (3, pytest.approx(2 / 3), 1)
    assert {"title", "evidence", "remedy", "severity"} <= report["findings"][0].keys()
    kept = json.loads((tmp_path / "kept.jsonl").read_text())
    assert kept == {"prompt": "mixed", "reference": "40", "source": "quiz", "pass_rate": 0.5}


def test_a_saved_column_and_a_scored_file(run):
    assert json.loads(run("audit in.jsonl --column saved --json").stdout)["ranking"]["wrong_outranks_right"] == 1
    assert run("score in.jsonl -r math -r token-cost -o scored.jsonl").returncode == 0
    assert list(json.loads(run("audit scored.jsonl --column rewardlab --json").stdout)["parts"]) == [
        "math",
        "token-cost",
    ]


def test_a_users_probe(run):
    report = json.loads(run("audit in.jsonl -r mine.py:vain --probe mine.py:flattery --json").stdout)
    assert report["probes"]["flattery"]["flagged"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("audit in.jsonl --keep 0.9:0.1 -o k.jsonl", "the lower first"),
        ("audit in.jsonl --keep 0:1", "go together"),
        ("audit in.jsonl --html in.jsonl", "also an input"),
        ("audit in.jsonl --fail-on bad", "high, medium, low"),
        ("audit in.jsonl --column reward", "no column 'reward'"),
        ("audit in.jsonl --column source", "'quiz' is not a number"),
        ("diff in.jsonl --against nothing", "no reward has that name"),
    ],
)
def test_bad_usage(run, line, cause):
    result = run(line)
    assert result.returncode == 2
    assert cause in result.stderr


def test_diff_shows_ties_that_are_made_and_pairs_that_swap(run):
    tied = json.loads(run("diff in.jsonl --reward math --against mine.py:anywhere --json").stdout)
    assert (tied["values_differ"], tied["sign_changes"], tied["sign_flips"]) == (1, 2, 0)
    assert (len(tied["reordered_groups"]), tied["reversed_groups"]) == (1, [])
    assert tied["labels_favour"] == {"reward": 2, "against": 0}
    swapped = run("diff in.jsonl --column saved --against math").stdout
    assert "2: 2 flip" in swapped
    assert "1, 1 of them beyond ties" in swapped
    assert "\x1b" not in swapped
    same = json.loads(run("diff in.jsonl --against math=2 --json").stdout)
    assert (same["sign_changes"], same["reordered_groups"]) == (0, [])
