"""Teach a pretrained model a format on GSM8K's questions, and print the curve.

    python benchmarks/grpo_pretrained.py --data DIR [--model NAME] [--steps 12]

DIR holds `gsm8k_tasks.jsonl`. Each prompt starts with one example of the format: told it only in words, a model this
small never samples it, and so has nothing to learn from.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from rewardlab.grpo import task_from_file, train
from rewardlab.rewards import TagFormat

EXAMPLE = [{"role": "user", "content": "What is 2 + 3?"}, {"role": "assistant", "content": "<answer>5</answer>"}]


def with_example(draw):
    def drawn(random):
        problem = draw(random)
        return replace(problem, prompt=[*EXAMPLE, {"role": "user", "content": problem.prompt}])

    return drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--output", type=Path)
    arguments = parser.parse_args()
    task = task_from_file(arguments.data / "gsm8k_tasks.jsonl")
    run = train(
        replace(task, draw=with_example(task.draw), draw_held_out=with_example(task.draw_held_out)),
        TagFormat("answer", strict=True),
        model=arguments.model,
        steps=arguments.steps,
        max_tokens=16,
        eval_group_size=4,
        output=arguments.output,
        progress=lambda progress: print(progress.step, progress.measures, flush=True),
    )
    print(f"before {run.before}\nafter {run.after}\n{run.seconds:.0f} s, and {run.cpu_seconds:.0f} s of CPU time")


if __name__ == "__main__":
    main()
