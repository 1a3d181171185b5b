import os

import pytest

from rewardlab.grpo import Problem, Task
from rewardlab.grpo.settings import Settings


@pytest.fixture(scope="module", autouse=True)
def warm_ups_in_a_temporary_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Hugging Face's cache would move with ours.
        usual = os.environ.get("XDG_CACHE_HOME", "~/.cache") + "/huggingface"
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", usual))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "grpo-cache"))
        yield


@pytest.fixture
def echo():
    """A task that trains in a second: repeat the word. The warm-up also guesses, and lists every word."""
    words = ["red", "green", "blue", "pink"]

    def draw(random):
        word = random.choice(words)
        return Problem(f"Say {word}", word)

    return Task(
        name="echo",
        draw=draw,
        succeeded=lambda rollout: rollout.completion == rollout.reference,
        demonstrate=lambda problem, random: random.choice([problem.reference, random.choice(words), " ".join(words)]),
        settings=Settings(warm_up_steps=60, steps=25, groups=8, eval_groups=32, learning_rate=1e-3, max_tokens=6),
    )


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """Build a Hugging Face model of the given kind, with random weights, and give its folder."""
    import tokenizers
    import torch
    import transformers

    def build(kind, *, chat=True, **settings):
        folder = tmp_path_factory.mktemp(kind)
        pieces = tokenizers.ByteLevelBPETokenizer()
        pieces.train_from_iterator(["What is 1 + 2?"], special_tokens=["<end>"], show_progress=False)
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="<end>")
        if chat:
            tokenizer.chat_template = (
                "{% for m in messages %}[{{ m.role }}]{{ m.content }}<end>\n{% endfor %}"
                "{% if add_generation_prompt %}[assistant]{% endif %}"
            )
        tokenizer.save_pretrained(folder)
        sizes = {"vocab_size": len(tokenizer), "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
        config = transformers.AutoConfig.for_model(kind, bos_token_id=0, eos_token_id=0, **sizes, **settings)
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        return str(folder)

    return build
