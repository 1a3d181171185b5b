"""Time `rewardlab audit --html` on many rollouts, beside `rewardlab score` on the same file.

python benchmarks/audit_scale.py --data DIR
"""

import argparse
import json
import tempfile
from pathlib import Path

from scale import measure, write_rows

REWARDS = ("--reward", "math", "--reward", "think-format=0.2", "--reward", "token-cost")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, page = Path(folder, "in.jsonl"), Path(folder, "audit.html")
        write_rows(options.data / "gsm8k.jsonl", source, options.rows)
        for label, rewards in (("math", REWARDS[:2]), ("three parts", REWARDS)):
            for name, flags in (("score", ()), ("audit", ("--html", page))):
                command = ("-m", "rewardlab.cli.main", name, source, "--json", *rewards, *flags)
                wall, cpu, megabytes, report = measure(*command)
                count = json.loads(report)["rollouts"]
                print(f"{label}, {name}: {count:,} rollouts, {wall:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB")
            print(f"{label}: the page has {page.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
