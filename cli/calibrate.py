"""`rewardlab calibrate`."""

import json
import sys
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from rewardlab.analysis.judge_comparison.calibrating import calibrate, usable_for
from rewardlab.analysis.judge_comparison.candidates import column_scores, recorded_scores, scores_of, shown_name
from rewardlab.analysis.judge_comparison.examples import read_examples
from rewardlab.cli import labelled, options
from rewardlab.cli.flag_groups import with_flag_groups
from rewardlab.cli.judge_flags import ModelFlags
from rewardlab.cli.terminal import ProgressLine, counted, figure, prints_to_stderr, safe, show, show_json, table, tell
from rewardlab.scoring import InputError
from rewardlab.scoring.outputs import STANDARD_OUTPUTS, atomic_output, check_output
from rewardlab.scoring.sources import find_files


@with_flag_groups
def command(
    files: options.Files,
    judge: Annotated[str | None, Option("--judge", "--reward", metavar="NAME", help=labelled.JUDGE_HELP)] = None,
    column: options.SavedColumn = None,
    judgments: Annotated[
        str | None, Option(metavar="FILE", help="Take the scores that `compare` saved; --judge picks whose.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Save the map here, as JSON, for `Calibrated`.")
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="platt, a logistic curve; or isotonic, which wants about 1,000 labels.")
    ] = "platt",
    as_json: options.AsJson = False,
    seed: labelled.Seed = 0,
    labels: labelled.Labels = None,
    columns: options.ColumnMap = None,
    references: options.References = None,
    rubric: labelled.Criteria = None,
    *,
    model_flags: ModelFlags,
) -> None:
    """Fit a map from a judge's raw scores to your labels or scale, and report its error on held-out questions."""
    if method not in ("platt", "isotonic"):
        raise InputError(f"--method {method}: use platt or isotonic")
    labelled.one_source(judge or judgments, column)
    if not (judge or column or judgments):
        raise InputError("say whose scores to calibrate: --judge NAME, --column NAME or --judgments FILE")
    inputs = [*find_files(files), *filter(None, [references, judgments]), *labelled.source_files([judge])]
    if output is not None:
        check_output(output, inputs)
    with prints_to_stderr(), ProgressLine("rollouts scored") as progress:
        everything = read_examples(files, columns, labels=labels, references=references)
        reward = labelled.load_judge(judge, everything, rubric, model_flags) if judge and not judgments else None
        examples = usable_for(reward, everything)
        if reward is not None:
            scores = scores_of(reward, examples, progress)
        elif judgments is not None:
            judge, scores = recorded_scores(judgments, judge, examples)
        else:
            scores = column_scores(column or "", examples)
    calibration, report = calibrate(scores, examples, "platt" if method == "platt" else "isotonic", seed)
    report = {"judge": shown_name(judge or column or ""), "reward": reward.name if reward else "", **report}
    if output is not None:
        with atomic_output(output, inputs) as stream:
            stream.write(json.dumps(calibration.to_dict() | report, indent=1).encode() + b"\n")
    results = sys.stderr if output in STANDARD_OUTPUTS else sys.stdout
    if as_json:
        show_json(calibration.to_dict() | report | {"output": output}, stream=results)
    else:
        show("\n".join(_report(report)), stream=results)
    tell("Nothing was saved: pass -o calibration.json" if output is None else f"Wrote {output}")


def _report(report: dict[str, Any]) -> Iterator[str]:
    held_out, (low, high) = report["held_out"], report["scale"]
    yield (
        f"A map ({report['method']}) from {safe(report['judge'], width=60)} to the scale {low:g} to {high:g}, on "
        f"{counted(report['examples'], 'rollout')} of {counted(report['questions'], 'question')}\n"
    )
    names = {"calibrated": "calibrated", "raw": "raw scores", "base_rate": "base rate"}
    rows = [[name, *map(figure, held_out[key].values())] for key, name in names.items() if held_out[key]]
    yield table(["on held-out questions", "Brier", "calibration error", "RMSE", "MAE"], rows)
    gain = held_out["gain_over_base_rate"]
    verdict = "It beats the base rate" if gain["significant"] else "It is not shown to beat the base rate"
    yield "\n{}: the gain in Brier score is {:.3f} ({:+.3f} to {:+.3f}).".format(
        verdict, gain["brier"], *gain["interval"]
    )
    yield from report["notes"]
