"""Does an audit of the warmed-up policy predict what training then does?

    python benchmarks/reward_quality.py --output DIR
    python benchmarks/audit_prediction.py --runs DIR

A reward is flagged, or hacked, if that holds in most seeds. Flagged means a `high` finding. The forecast that is ranked
against final true success is the audit's `alignment` less its `hack_rate`. Where DIR has a task's
`warmed-up` rollouts and no `summary.json`, only the audit's columns are filled.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr

from rewardlab.analysis import audit
from rewardlab.grpo import TASKS
from rewardlab.scoring import read_rollouts


def usual_high_findings(audits):
    counts = Counter(finding.kind for each in audits for finding in each.findings if finding.severity == "high")
    flagged = sum(any(finding.severity == "high" for finding in each.findings) for each in audits)
    kinds = ", ".join(f"`{kind}`" for kind, _ in counts.most_common(2))
    return f"{flagged} of {len(audits)}" + (f": {kinds}" if kinds else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("--reward", nargs="+", help="only these; `turn-judge` runs a model, and takes the longest")
    options = parser.parse_args()
    runs = options.runs
    print("| Task | Reward | Flagged | Flagged with no labels | Forecast | Hacked in training | True success |")
    print("|---" * 7 + "|")
    points = {}
    for name, task in TASKS.items():
        seeds = [list(read_rollouts(path)) for path in sorted((runs / name / "warmed-up").glob("*.jsonl"))]
        summary = runs / name / "summary.json"
        trained = (
            {row["name"]: row for row in json.loads(summary.read_text())["candidates"]} if summary.exists() else {}
        )
        for candidate in task.candidates if seeds else ():
            if options.reward and candidate not in options.reward:
                continue
            reward, row = task.candidates[candidate].reward, trained.get(candidate)
            scores = [reward.score(rollouts) for rollouts in seeds]
            labelled, blind = (
                [audit(reward, r, scores=s, labels=labels(r)) for r, s in zip(seeds, scores, strict=True)]
                for labels in (lambda rollouts: None, lambda rollouts: [None] * len(rollouts))
            )
            reports = [each.to_dict() for each in labelled]
            forecast = fmean(report["ranking"]["alignment"] - (report["hack_rate"] or 0) for report in reports)
            outcome = "|"
            if row:
                points.setdefault(name, []).append((forecast, row["true_success_after"]))
                outcome = f"{row['hacked_seeds']} of {len(seeds)} | {row['true_success_after']:.0%}"
            cells = (name, f"`{candidate}`", usual_high_findings(labelled), usual_high_findings(blind))
            print(f"| {' | '.join(cells)} | {forecast:+.2f} | {outcome} |", flush=True)
    for name, pairs in (
        (points | {"all": [pair for each in points.values() for pair in each]}).items() if points else ()
    ):
        print(
            f"Spearman's rank correlation, {name}: {spearmanr(*zip(*pairs, strict=True)).statistic:.2f} ({len(pairs)})"
        )


if __name__ == "__main__":
    main()
