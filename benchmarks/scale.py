"""Time `rewardlab score` on ever more rollouts, and take its peak memory.

    python benchmarks/scale.py --data DIR [--rows 10000 100000 1000000] [-- FLAGS FOR score]

The rows of DIR/gsm8k.jsonl are repeated under new group ids, and shuffled within each 100,000 so that groups lie apart.
The yardstick is a script that only parses each line and writes it back, in the same run.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COPY = """
import json, sys
with open(sys.argv[1]) as source, open(sys.argv[2], "w") as target:
    for line in source:
        target.write(json.dumps(json.loads(line)) + "\\n")
"""
SHUFFLED = 100_000


def write_rows(source: Path, target: Path, count: int) -> None:
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    with target.open("w") as file:
        for start in range(0, count, SHUFFLED):
            numbers = list(range(start, min(start + SHUFFLED, count)))
            random.Random(start).shuffle(numbers)
            for number in numbers:
                copy, row = number // len(rows), rows[number % len(rows)]
                file.write(json.dumps(row | {"group_id": f"{row['group_id']}-{copy}"}) + "\n")


def measure(*arguments: str | Path) -> tuple[float, float, float, bytes]:
    """Wall seconds, CPU seconds of all processes, megabytes of the largest process, and stdout."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    print("| Rollouts | Wall | CPU | CPU a rollout | CPU against a JSON copy | Largest process |")
    print("|---|---|---|---|---|---|")
    for count in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
            write_rows(options.data / "gsm8k.jsonl", source, count)
            copying = measure("-c", COPY, source, target)[1]
            score = ["-m", "rewardlab.cli.main", "score", "--json", *options.flags]
            wall, cpu, megabytes, summary = measure(*score, source, "-o", target)
            with target.open("rb") as written:
                if not json.loads(summary)["rollouts"] == sum(1 for _ in written) == count:
                    sys.exit("rows were lost or doubled")
        cells = f"{wall:.1f} s | {cpu:.1f} s | {1e6 * cpu / count:.0f} µs | {cpu / copying:.1f}x | {megabytes:.0f} MB"
        print(f"| {count:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
