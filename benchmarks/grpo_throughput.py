"""Rollouts a second of whole training steps, beside TRL's `GRPOTrainer` with the same model, prompts and batch.

    python benchmarks/grpo_throughput.py --data DIR [--model NAME] [--steps 5]

DIR holds `gsm8k_tasks.jsonl`. Without --model, a two-layer Llama is built on the spot. The reward is random, so that
every group has a gradient and no rollout can be skipped. Both sides run in float32 with one update a batch and no KL.
TRL's gradient checkpointing, which trades speed for memory, is off. The first step is not timed.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from pathlib import Path

import torch
import transformers
from datasets import Dataset
from tokenizers import ByteLevelBPETokenizer
from trl import GRPOConfig, GRPOTrainer

from rewardlab.grpo import Problem, Task, train
from rewardlab.rewards import reward


def build_llama(prompts, folder):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(prompts, vocab_size=2000, special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="<end>")
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def now():
    return time.process_time(), time.perf_counter()


def ours(model, prompts, arguments):
    order, marks, lengths = itertools.cycle(prompts), [], []

    def mark(progress):
        marks.append(now())
        lengths.append(progress.measures["tokens"])

    task = Task(
        name="throughput",
        draw=lambda _: Problem(next(order)),
        draw_held_out=lambda _: Problem("?"),
        succeeded=lambda rollout: False,
    )
    sizes = {"groups": arguments.groups, "max_tokens": arguments.max_tokens, "eval_groups": 1, "eval_group_size": 1}
    luck = reward(lambda rollout: random.random())
    train(task, luck, model=model, steps=arguments.steps + 1, learning_rate=1e-6, progress=mark, device="cpu", **sizes)
    return marks, lengths[1:]


def theirs(model, prompts, arguments, folder):
    marks, lengths = [], []

    class Mark(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            marks.append(now())

    def luck(completion_ids, **_):
        lengths.append(sum(map(len, completion_ids)) / len(completion_ids))
        return [random.random() for _ in completion_ids]

    config = GRPOConfig(
        output_dir=folder,
        max_steps=arguments.steps + 1,
        per_device_train_batch_size=8 * arguments.groups,
        num_generations=8,
        max_completion_length=arguments.max_tokens,
        learning_rate=1e-6,
        shuffle_dataset=False,
        gradient_checkpointing=False,
        model_init_kwargs={"dtype": torch.float32},
        bf16=False,
        use_cpu=True,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = Dataset.from_list([{"prompt": [{"role": "user", "content": prompt}]} for prompt in prompts] * 2)
    trainer = GRPOTrainer(model, luck, config, rows, callbacks=[Mark()])
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return marks, lengths[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--groups", type=int, default=4)
    parser.add_argument("--max-tokens", type=int, default=32)
    arguments = parser.parse_args()
    prompts = [json.loads(line)["prompt"] for line in (arguments.data / "gsm8k_tasks.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or build_llama(prompts, folder)
        # Each step takes the same few prompts on both sides, wherever in the cycle it starts.
        prompts = prompts[: arguments.groups]
        results = {"rewardlab": ours(model, prompts, arguments), "TRL": theirs(model, prompts, arguments, folder)}
    rates, rollouts = {}, 8 * arguments.groups * arguments.steps
    for name, (marks, lengths) in results.items():
        cpu, wall = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
        rates[name] = rollouts / cpu
        print(
            f"{name}: {rollouts / cpu:.2f} rollouts a CPU second, {rollouts / wall:.2f} a second, "
            f"{sum(lengths) / len(lengths):.1f} tokens each, {torch.get_num_threads()} threads"
        )
    print(f"ratio by CPU time: {rates['rewardlab'] / rates['TRL']:.2f}")


if __name__ == "__main__":
    main()
