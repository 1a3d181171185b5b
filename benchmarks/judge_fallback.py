"""The share of rows that the maths rules leave to a judge. No model is called.

python benchmarks/judge_fallback.py --data DIR
"""

import argparse
import json
from pathlib import Path

from rewardlab.judges import ReferenceJudge, estimate_usage
from rewardlab.rewards import Fallback, MathAnswer, Rollout

FILES = ("gsm8k", "math", "math500", "hardverify", "cases")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    reward = Fallback(MathAnswer(), ReferenceJudge("openai/judge", api_base="http://127.0.0.1:8000/v1"))
    counts = {}
    for name in FILES:
        rows = map(json.loads, (data / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
        rollouts = [
            Rollout(**{key: row[key] for key in ("prompt", "completion", "reference") if key in row}) for row in rows
        ]
        usage = estimate_usage(reward, rollouts)
        counts[name] = usage.calls + usage.cached, len(rollouts)
    counts["all"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    for name, (asked, total) in counts.items():
        print(f"{name:<12}{asked:>5} of {total:>5}  {asked / total:.1%}")


if __name__ == "__main__":
    main()
