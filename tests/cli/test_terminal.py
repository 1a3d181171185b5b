import json

import pytest

from rewardlab.cli.terminal import percent, safe, show_json, table


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]0;title\x07", "\\x1b]0;title\\x07"),
        ("a\rb\x9b", "a\\rb\\x9b"),
        ("\u202eab", "\\u202eab"),
        ("é\n\t√", "é\n\t√"),
    ],
)
def test_what_a_terminal_would_obey_is_spelled_out(text, shown):
    assert safe(text) == shown


def test_a_cell_stays_on_its_line():
    assert table(["a", "n"], [["x\ny and more", 10]], width=8) == "a          n\nx y a...  10"


def test_a_share_is_not_rounded_to_all_or_nothing():
    assert [percent(share) for share in (0, 0.0001, 0.5, 0.9999, 1)] == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]


def test_json_is_strict(capsys):
    show_json({"a": [float("nan"), 1.5]})
    assert json.loads(capsys.readouterr().out) == {"a": [None, 1.5]}
